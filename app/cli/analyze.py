"""`sonomap analyze`."""

from pathlib import Path
from typing import Any

import click

from sonomap.app.cli import arguments


@click.command()
@arguments.scans
@click.option(
    "--workers", type=click.IntRange(1), help="Processes to use.  [default: one for each core]"
)
def analyze(
    sources: tuple[Path, ...],
    out: Path,
    mask: Path | None,
    model: Path | None,
    workers: int | None,
    **asked: Any,
) -> None:
    """Analyse scans here, without a service."""
    from sonomap.app.cli.batch import collect, plan
    from sonomap.app.cli.local import run_all
    from sonomap.imaging.registry import choose_analysis, load_model

    given = load_model(model) if model else None
    asked["analysis"] = choose_analysis(asked["analysis"], given, mask is not None).name
    tasks, options = plan(sources, out, mask, asked)
    collect(run_all(tasks, options, model, workers), len(tasks), out)
