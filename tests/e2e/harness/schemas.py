"""Holds JSON outputs to docs/schema/, and the schemas to the outputs."""
import json

import pytest

from .paths import ROOT

_FOLDER = ROOT / "docs" / "schema"


def _load(name):
    return json.loads((_FOLDER / name).read_text())


def _parts(name, schema):
    """The schema and all that it includes, each with the name of its file."""
    yield name, schema
    if "$ref" in schema:
        file, definition = schema["$ref"].split("#/$defs/")
        yield from _parts(file or name, _load(file or name)["$defs"][definition])
    for part in schema.get("allOf", []) + schema.get("anyOf", []):
        yield from _parts(name, part)


def _undescribed(value, name, schema, path):
    """The schemas allow unknown keys for the sake of later versions, but this one has none."""
    parts = list(_parts(name, schema)) if isinstance(value, (dict, list)) else []
    if isinstance(value, dict):
        known = {key: (file, each) for file, part in parts
                 for key, each in part.get("properties", {}).items()}
        is_map = any("additionalProperties" in part for _, part in parts)
        for key, member in value.items():
            if key in known:
                yield from _undescribed(member, *known[key], f"{path}.{key}")
            elif not is_map:
                yield f"{path}.{key}"
    for file, part in parts:
        for item in value if "items" in part else []:
            yield from _undescribed(item, file, part["items"], f"{path}[]")


def check_schema(document, output):
    """Returns the document. output is the name of a schema, such as "report"."""
    jsonschema = pytest.importorskip("jsonschema", reason="needs jsonschema: run `make deps`")
    name = f"{output}.json"
    schema = _load(name)
    resolver = jsonschema.RefResolver((_FOLDER / name).as_uri(), schema)
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.Draft202012Validator(schema, resolver=resolver).validate(document)
    undescribed = set(_undescribed(document, name, schema, ""))
    assert not undescribed, f"docs/schema/{name} lacks {sorted(undescribed)}"
    return document
