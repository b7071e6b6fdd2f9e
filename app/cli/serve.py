"""sonomap serve"""

import click


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option(
    "--workers",
    type=click.IntRange(min=0),
    help="Worker processes, where there is no broker.  [default: one a core, at most 4]",
)
@click.option("--demo", is_flag=True, help="Use a data folder of its own, with synthetic scans.")
def serve(host: str, port: int, workers: int | None, demo: bool) -> None:
    """Run the service."""
    from sonomap.app.server import run_server
    from sonomap.models.settings import read_settings

    run_server(read_settings(), host, port, workers, demo)
