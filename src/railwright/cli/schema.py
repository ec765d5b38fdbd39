"""JSON Schemas of the files that people write, for editors to check and complete them.

They are made from the types that read those files, so the two agree on every key.
"""

from typing import Any

import click
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from railwright.acceptance.criteria import Criteria
from railwright.catalog.entries import Model
from railwright.catalog.sections import built_in_catalog
from railwright.cli.output import print_json
from railwright.design.spec import Spec
from railwright.doctor.known import KnownIssuesSpec
from railwright.training.spec import JobSpec

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum"}


@click.command("schema")
@click.argument("kind", type=click.Choice(("spec", "job", "criteria", "known")))
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def command(kind: str) -> None:
    """Print the JSON Schema of a design spec, a training job, acceptance criteria or known issues.

    For an editor to use it, save it and start the YAML file with

    \b
        # yaml-language-server: $schema=spec.schema.json
    """
    if kind == "known":
        print_json(_schema(KnownIssuesSpec, "railwright's known issues"))
    elif kind == "criteria":
        print_json(_schema(Criteria, "railwright's acceptance criteria"))
    else:
        print_json(_spec_schema() if kind == "spec" else _job_schema())


class _Plain(GenerateJsonSchema):
    """Defaults are held as parsed, which is not as they are written."""

    def default_schema(self, schema: Any) -> dict[str, Any]:
        written = self.generate_inner(schema["schema"])
        default = schema.get("default")
        return written | {"default": default} if isinstance(default, int | float | str) else written

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _schema(kind: Any, title: str) -> dict[str, Any]:
    schema = _with_bounds(TypeAdapter(kind).json_schema(schema_generator=_Plain))
    return {"$schema": _Plain.schema_dialect, **schema, "title": title}


def _with_bounds(part: Any) -> Any:
    """pydantic leaves a bound that follows a validator under its own name."""
    if isinstance(part, dict):
        return {_BOUNDS.get(key, key): _with_bounds(value) for key, value in part.items()}
    return list(map(_with_bounds, part)) if isinstance(part, list) else part


def _suggesting(section: Any) -> dict[str, Any]:
    """Any text, as a user's catalogue may add names."""
    return {"type": "string", "examples": [entry.name for entry in section]}


def _spec_schema() -> dict[str, Any]:
    schema, catalog = _schema(Spec, "A railwright design spec"), built_in_catalog()
    keys = schema["properties"]
    keys["node"]["anyOf"][-1] = _suggesting(catalog.nodes)
    keys["reference"] = _suggesting(catalog.references)
    switch = schema["$defs"]["BackendSpec"]["properties"]["switch"]
    switch["examples"] = [entry.name for entry in catalog.switches]
    schema["$defs"]["NodeSpec"].pop("required")  # a reference may give it
    return schema | {"anyOf": [{"required": [key]} for key in ("node", "groups", "reference")]}


def _job_schema() -> dict[str, Any]:
    schema, presets = _schema(JobSpec, "A railwright training job"), _suggesting(built_in_catalog().models)
    figures = _schema(Model, "A model")["properties"]
    keys = {key: value for key, value in figures.items() if key not in ("name", "title", "sources")}
    custom = {"type": "object", "properties": {"base": presets, **keys}, "additionalProperties": False}
    schema["properties"]["model"] = {"anyOf": [presets, custom]}
    return schema
