"""Writes the JSON Schema of agent files, from the models: python -m scripts.schema"""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from tenet.config.load import BUILTINS
from tenet.config.models import Agent

FILE = Path(__file__).parents[1] / "docs/agent.schema.json"
SCALAR = {"type": ["string", "number", "boolean"]}


class AsWritten(GenerateJsonSchema):
    """TOML has no null, and one string may stand for a list of one."""

    def field_title_should_be_set(self, schema):
        return False

    def nullable_schema(self, schema):
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema):
        return {k: v for k, v in super().default_schema(schema).items() if v is not None}

    def tuple_schema(self, schema):
        return super().tuple_schema(schema) | {"type": ["array", "string"]}

    def model_schema(self, schema):
        return super().model_schema(schema) | {"additionalProperties": False}


def schema():
    found = Agent.model_json_schema(schema_generator=AsWritten)
    tables = found["$defs"]
    agent, evals = (tables[name]["properties"] for name in ("AgentTable", "EvalTable"))
    agent["min_gain"]["type"] = ["number", "string"]
    tables["WorkspaceTable"]["properties"]["env"]["additionalProperties"] = SCALAR
    evals["builtin"]["enum"] = list(BUILTINS)
    del evals["options"], tables["JsonValue"]
    # A built-in's own options stand beside the common keys.
    del tables["EvalTable"]["additionalProperties"]
    tables["EvalTable"]["anyOf"] = [
        {"required": ["builtin"]},
        {"propertyNames": {"enum": [*evals]}},
    ]
    found["properties"]["rounds"] = agent["rounds"]
    return {"$schema": GenerateJsonSchema.schema_dialect} | found


if __name__ == "__main__":
    FILE.write_text(json.dumps(schema(), indent=1) + "\n")
