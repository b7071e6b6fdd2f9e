"""sonomap worker"""

import click


@click.command()
@click.option(
    "--workers", type=click.IntRange(min=1), help="Processes.  [default: one a core, at most 4]"
)
def worker(workers: int | None) -> None:
    """Run jobs for a service that has a broker."""
    from sonomap.models.settings import read_settings
    from sonomap.worker.deployed import run_workers
    from sonomap.worker.logs import set_up_logging
    from sonomap.worker.pool import usual_size

    set_up_logging()
    raise SystemExit(run_workers(read_settings(), workers or usual_size()))
