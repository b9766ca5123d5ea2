"""Options that several commands share."""

import click

from tenet.config.amounts import MAX_ROUNDS, parse_dollars


class Dollars(click.ParamType[float]):
    name = "USD"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            return parse_dollars(value)
        except ValueError:
            self.fail(f"{value!r} is not an amount of dollars, such as 5 or 0.50.", param, ctx)


as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON on stdout.")
rounds = click.option("--rounds", "-r", type=click.IntRange(1, MAX_ROUNDS), help="How many rounds.")
budget = click.option("--budget", type=Dollars(), help="Spend at most this many US dollars.")
pr = click.option("--pr", is_flag=True, help="Publish a gain as a pull request, with GH_TOKEN.")
no_sandbox = click.option(
    "--no-sandbox", is_flag=True, help="Run repository and model code unconfined, as you."
)
repo = click.option("--repo", metavar="OWNER/NAME", help="The service's, and not this checkout's.")
database = click.option(
    "--database", metavar="URL", help="The service's DATABASE_URL, if it has one."
)
