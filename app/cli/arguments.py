"""Arguments that several commands share."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def _parse_params(
    context: click.Context, option: click.Parameter, pairs: Sequence[str]
) -> dict[str, Any]:
    params = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE.")
        try:
            params[name.strip()] = json.loads(value)
        except ValueError:
            params[name.strip()] = value.strip()
    return params


datasets = click.argument(
    "datasets",
    metavar="DATASET...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
analysis = click.option(
    "--analysis",
    help="features, tendon or bone-skin; by default the model's, or tendon with --mask.",
)
model = click.option("--model", type=FILE, help="A trained model, in place of the default one.")
params = click.option(
    "--param",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_params,
    help="A parameter of the analysis. May be repeated.",
)
_SCANS = [
    click.argument(
        "sources",
        metavar="SCAN_OR_DATASET...",
        nargs=-1,
        required=True,
        type=click.Path(path_type=Path),
    ),
    click.option("--out", type=FOLDER, required=True, help="The folder for the results."),
    analysis,
    click.option("--mask", type=FILE, help="The tendon's outline, for a single scan."),
    click.option("--mask-label", help="Which of the mask's labels is the tendon."),
    click.option(
        "--spacing-mm", metavar="MM", help="The size of a pixel: one number, or ROW,COLUMN."
    ),
    click.option(
        "--mask-length-mm", metavar="MM", help="The mask's true length, to set the scale."
    ),
    click.option("--area", metavar="X0,Y0,X1,Y1", help="The scan area, in place of the one found."),
    click.option("--frame", metavar="N|all", help="Which frame of a loop, from 0."),
    model,
    params,
    click.option("--subject", help="Whose scans these are."),
    click.option("--site", help="What was scanned, such as achilles."),
    click.option("--side", help="left or right."),
    click.option("--acquired-at", metavar="DATE", help="When, as in 2026-03-31."),
]


def scans(command: Command) -> Command:
    """What `analyze` and `submit` both take."""
    for decorator in reversed(_SCANS):
        command = decorator(command)
    return command
