"""The `sonomap` command. Commands import what they need when they run, so --help is quick."""

import click


@click.group()
@click.version_option(package_name="sonomap")
def main() -> None:
    """Quantitative musculoskeletal ultrasound. Research software, not a medical device."""
