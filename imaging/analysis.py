"""What an analysis is made of. Each one is declared once, and listed in `registry`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from sonomap.imaging.errors import InputError
from sonomap.imaging.model_file import Model, ModelFile
from sonomap.imaging.options import Options
from sonomap.imaging.results import Result
from sonomap.imaging.scan import Mask, Scan

if TYPE_CHECKING:
    from sonomap.imaging.formats.datasets import Entry

Labels = NDArray[np.uint8]
Colour = tuple[int, int, int]
# Told the share of the work that is done. It may raise to stop the work.
Progress = Callable[[float], None]


def no_progress(done: float) -> None:
    """The Progress of a caller who does not watch."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The Progress of a stage that takes the work from `start` to `end`."""
    return lambda done: progress(start + (end - start) * done)


@dataclass(frozen=True, eq=False)
class Case:
    """Inputs that passed every check, with the parameters in full."""

    analysis: str
    scan: Scan
    mask: Mask | None
    model: Any
    params: Any


@dataclass(frozen=True, eq=False)
class Finding:
    case: Case
    result: Result
    labels: Labels
    # The subject's comparable results, this one included, oldest first: a report's trend.
    history: Sequence[tuple[datetime, Result]] = ()


@dataclass(frozen=True)
class Artifact:
    media_type: str
    render: Callable[[Finding], bytes]


@dataclass(frozen=True)
class Report:
    """What training or evaluation has to say: for programs, for a terminal, and as files."""

    figures: dict[str, Any]
    text: str
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Training:
    """What to train, apart from the scans."""

    name: str = "custom"
    params: Mapping[str, Any] = field(default_factory=dict)
    search: bool = False
    # The groups and ranges to search, parsed from the user's file; None for the usual ones.
    grid: Mapping[str, Any] | None = None
    # Data and credit, in words that results repeat; None to describe the scans by their counts.
    trained_on: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= len(self.name) <= 200 or len(self.trained_on or "") > 2000:
            raise InputError(
                "params_invalid",
                "Name the model in 1 to 200 characters, and describe its data in up to 2000.",
            )


@dataclass(frozen=True)
class Learning:
    """The part of an analysis that has models."""

    load: Callable[[ModelFile], Model]
    # Refuses bad parameters or grids at once, before any scan is read.
    check: Callable[[Training], object]
    train: Callable[[Sequence["Entry"], Training, Progress], tuple[Model, Report]]
    evaluate: Callable[[Sequence["Entry"], Any, Progress], Report]


@dataclass(frozen=True)
class Analysis:
    name: str
    summary: str
    params: type[BaseModel]
    mask: Literal["required", "optional", "unused"]
    # Cheap: raises InputError for whatever `run` could not stand behind.
    check: Callable[[Scan, Mask | None, Any, Options], Case]
    run: Callable[[Any], Finding]
    # The name and colour of each label above 0, in order.
    legend: Callable[[Result], Sequence[tuple[str, Colour]]]
    artifacts: Mapping[str, Artifact]
    learning: Learning | None = None
