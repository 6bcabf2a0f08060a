"""Prints docs/reference.md, from the options as a built `troupe` declares them."""

import json
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

INTRODUCTION = """# Config reference

`make reference` writes this page from the declarations of the options, and a test keeps it current.
[Configs](config.md) explains them, and has the keys of a [schedule](config.md#schedules). An empty
default is none, or depends on the rest of the config or on the machine; a run's `config.json` has
the value that it used, or null where that follows other keys.
"""
# The samples that the schema is read from agree on these by chance.
VARYING = {
    "actors.count",
    "actors.envs_each",
    "data.readers",
    "env.time_limit",
    "network.layers.N.activation",
}
BY_AGENT = [
    "actors.sync",
    "optimizer.type",
    "optimizer.learning_rate",
    "optimizer.clip_norm",
    "network.hidden",
    "network.activation",
]
KINDS = {"integer": "whole number", "boolean": "true or false", "array": "list", "string": "text"}


def values(option: Schema) -> str:
    if "enum" in option:
        return ", ".join(f"`{choice}`" for choice in option["enum"] if choice is not None)
    kinds = [KINDS.get(kind, kind) for kind in option.get("type", []) if kind != "null"]
    if "minimum" in option:
        most = f" to {option['maximum']:,g}" if "maximum" in option else ""
        kinds[0] += f" from {option['minimum']:,g}{most}"
    text = " or ".join(kinds)
    return text.replace("or object", "or schedule") if text.startswith("number") else text


def rows(schema: Schema, path: str = "") -> Iterator[list[str]]:
    if "description" in schema:
        known = schema.get("default") is not None and path not in VARYING
        default = f"`{json.dumps(schema['default'])}`" if known else ""
        yield [f"`{path}`", default, values(schema), schema["description"]]
    if "number" not in schema.get("type", []):
        for key, part in schema.get("properties", {}).items():
            yield from rows(part, f"{path}.{key}".lstrip("."))
    yield from rows(schema["items"], f"{path}.N") if "items" in schema else ()


def table(
    lines: list[list[str]], header: tuple[str, ...] = ("key", "default", "values", "means")
) -> str:
    cells = [list(header), ["---"] * len(header), *lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def reference(troupe: str) -> str:
    def ask(*arguments: str) -> Any:
        return json.loads(subprocess.check_output([troupe, *arguments]))

    schema, agents = ask("schema"), ask("list", "agents", "--json")
    sections = {k: x for k, x in schema["properties"].items() if "description" not in x}
    general = {k: x for k, x in schema["properties"].items() if k not in sections}
    parts = [INTRODUCTION, table(list(rows({"properties": general})))]
    for name, section in sections.items():
        if name != "agent":
            parts.append(f"## {name}\n\n{table(list(rows(section, name)))}")

    defaults = []
    for agent in agents:
        usual = {option["name"]: json.dumps(option["default"]) for option in agent["options"]}
        defaults.append([f"`{agent['name']}`", *(f"`{usual[key]}`" for key in BY_AGENT)])
    header = tuple(f"`{key}`" for key in ("agent.type", *BY_AGENT))
    parts.append(f"## Defaults by agent\n\n{table(defaults, header)}")

    helps = {each["name"]: each["help"] for each in agents + ask("list", "envs", "--json")}
    for rule in schema["allOf"]:
        for section, condition in rule["if"].get("properties", {}).items():
            ((key, wanted),) = condition["properties"].items()
            own = rows(rule["then"]["properties"][section], section)
            lines = [line for line in own if line[0] != f"`{section}.{key}`"]
            if not any(line[0] == "`agent.buffer_size`" for line in lines):
                lines = [line for line in lines if "only if the agent has replay" not in line[3]]
            if lines:
                name = wanted["const"]
                parts.append(f"## {section} {name}\n\n`{name}`: {helps[name]}.\n\n{table(lines)}")
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(sys.argv[1]), end="")
