"""tenet demo"""

import click


@click.command()
def command() -> None:
    """Run an agent on a bundled example. No account is needed."""
    from ..demo import demo

    demo()
