import json
import re
import tomllib

import pytest
import yaml
from jsonschema import Draft202012Validator

from scripts.schema import FILE, schema

DOCS = FILE.parent
EXAMPLES = [
    text
    for page in DOCS.rglob("*.md")
    for text in re.findall(r"(?s)```toml[^\n]*\n(.*?)```", page.read_text())
    if "[eval]" in text
]


def faults(text):
    return [
        error.message for error in Draft202012Validator(schema()).iter_errors(tomllib.loads(text))
    ]


def test_the_published_schema_is_the_models():
    assert json.loads(FILE.read_text()) == schema(), "run: python -m scripts.schema"


def test_the_manuals_agent_files_are_valid():
    short = 'rounds = 3\n[agent]\nmin_gain = 2\n[eval]\nscript = "a"\n[constraints]\nguards = "x"'

    assert len(EXAMPLES) > 5
    assert [fault for text in (*EXAMPLES, short) for fault in faults(text)] == []


@pytest.mark.parametrize(
    "rest", ["holdot = 'b'", "[constraints]\nguard = []", "[agent]\ndirection = 'up'"]
)
def test_a_typo_is_invalid(rest):
    assert faults(f"[eval]\nscript = 'a'\n{rest}")


def test_the_sample_workflow_sends_what_the_dispatch_takes():
    workflow = yaml.safe_load((DOCS / "examples/tenet-run.yml").read_text())
    [step] = workflow["jobs"]["dispatch"]["steps"]

    assert workflow["permissions"] == {"contents": "write"} and "${{" not in step["run"]
    assert re.findall(r"client_payload\[(\w+)\]", step["run"]) == ["agent", "rounds", "budget"]
