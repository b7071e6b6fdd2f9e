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
@click.option("--dicom-host", help="The address to listen on for DICOM.  [default: that of --host]")
@click.option(
    "--dicom-port",
    type=click.IntRange(0, 65535),
    help="Take C-STORE here, from SONOMAP_DICOM_CALLERS. The usual port is 11112.",
)
@click.option("--demo", is_flag=True, help="Use a data folder of its own, with synthetic scans.")
def serve(
    host: str,
    port: int,
    workers: int | None,
    dicom_host: str | None,
    dicom_port: int | None,
    demo: bool,
) -> None:
    """Run the service."""
    from sonomap.app.server import run_server
    from sonomap.models.settings import read_settings

    if dicom_host and dicom_port is None:
        raise click.UsageError("--dicom-host needs --dicom-port.")
    dicom = None if dicom_port is None else (dicom_host or host, dicom_port)
    run_server(read_settings(), host, port, workers, demo, dicom)
