"""`sonomap compare`: the eight classifiers of Bąk et al. on your labelled scans."""

import json
from pathlib import Path

import click


@click.command()
@click.argument("datasets", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--param", "params", multiple=True, metavar="NAME=VALUE", help="Of the method.")
@click.option(
    "--scans",
    type=click.IntRange(2, 500),
    default=60,
    show_default=True,
    help="The most scans to use.",
)
@click.option(
    "--whole-scans",
    type=click.IntRange(min=1),
    default=6,
    show_default=True,
    help="The most scans of each test set to label whole.",
)
@click.option(
    "--slow-samples",
    type=click.IntRange(min=100),
    default=3000,
    show_default=True,
    help="The most training samples for k-NN, the SVMs and AdaBoost.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def compare(
    datasets: tuple[Path, ...],
    params: tuple[str, ...],
    scans: int,
    whole_scans: int,
    slow_samples: int,
    as_json: bool,
) -> None:
    """Compare the paper's eight bone and skin classifiers, as in its Table 1."""
    from tqdm import tqdm

    from sonomap.imaging.boneskin.paper import comparison
    from sonomap.imaging.formats.datasets import read_dataset

    entries = [entry for dataset in datasets for entry in read_dataset(dataset)]
    values = dict(param.partition("=")[::2] for param in params)
    with tqdm(total=1.0, bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=None) as bar:

        def progress(done: float) -> None:
            bar.update(done - bar.n)

        report = comparison.compare(entries, values, scans, whole_scans, slow_samples, progress)
    click.echo(json.dumps(report.figures, indent=2) if as_json else report.text)
