"""sonomap migrate"""

import click


@click.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from sonomap.models import schema
    from sonomap.models.database import Database
    from sonomap.models.settings import read_settings

    schema.migrate(Database(read_settings()))
    click.echo("The database is up to date.")
