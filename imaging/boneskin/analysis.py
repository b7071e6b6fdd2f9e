"""The `bone-skin` analysis, as the registry and Python callers see it."""

from collections.abc import Sequence
from typing import Any

from sonomap.imaging.analysis import Analysis, Colour, Finding, Learning
from sonomap.imaging.boneskin import detection
from sonomap.imaging.boneskin.learning.evaluation import evaluate
from sonomap.imaging.boneskin.learning.training import check_training, train
from sonomap.imaging.boneskin.lines import COLOURS, STRUCTURES
from sonomap.imaging.boneskin.model import NAME, BoneSkinModel
from sonomap.imaging.model_file import Model
from sonomap.imaging.options import Options
from sonomap.imaging.pictures.artifacts import COMMON
from sonomap.imaging.registry import bundled_model
from sonomap.imaging.results import Result
from sonomap.imaging.scan import Scan


def detect_bone_skin(scan: Scan, model: Model | None = None, **params: Any) -> Finding:
    """Find the lines of bone and skin, by default with the bundled model."""
    case = detection.check(scan, None, model or bundled_model(NAME), Options(params=params))
    return detection.run(case)


def _legend(result: Result) -> Sequence[tuple[str, Colour]]:
    return list(zip(STRUCTURES, COLOURS, strict=True))


ANALYSIS = Analysis(
    name=NAME,
    summary="Lines of bone and skin, with skin-to-bone depth and visible bone length.",
    params=detection.Params,
    mask="unused",
    check=detection.check,
    run=detection.run,
    legend=_legend,
    artifacts=COMMON,
    learning=Learning(load=BoneSkinModel, check=check_training, train=train, evaluate=evaluate),
)
