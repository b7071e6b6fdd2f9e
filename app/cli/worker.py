"""sonomap worker"""

import click


@click.command()
@click.option(
    "--workers", type=click.IntRange(min=1), help="Processes.  [default: one a core, at most 4]"
)
@click.option("--check", is_flag=True, help="Only exit with 0 if this machine has a warm worker.")
def worker(workers: int | None, check: bool) -> None:
    """Run jobs for a service that has a broker."""
    from sonomap.models.settings import read_settings
    from sonomap.worker.deployed import has_warm_worker, run_workers
    from sonomap.worker.logs import set_up_logging
    from sonomap.worker.pool import usual_size

    if check:
        raise SystemExit(
            0 if has_warm_worker(read_settings()) else "No warm worker on this machine."
        )
    set_up_logging()
    raise SystemExit(run_workers(read_settings(), workers or usual_size()))
