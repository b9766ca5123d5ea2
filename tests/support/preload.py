"""What the fork server of cli.py does once, so that no command has to."""

from importlib import import_module

from sqlalchemy.orm import configure_mappers

from tenet import text
from tenet.github import markdown

MODULES = (
    *("tests.support.cli", "tenet.app.cli.local.check", "tenet.app.cli.local.runner"),
    *("anthropic", "genai_prices", "markdown_it"),
)

for module in MODULES:
    import_module(module)
configure_mappers()
for name in text.environment().list_templates():
    if name.startswith("github/"):
        markdown._environment().get_template(name)
    elif name.startswith(("messages/", "prompts/")):
        text.environment().get_template(name)
