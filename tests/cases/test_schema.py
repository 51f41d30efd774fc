"""The JSON Schema of case files."""

import json

import jsonschema

from conformance.cases import schema
from conformance.cases.tensor_files import SUITE
from conformance.support.yamlio import read_yaml
from tests.helpers.paths import ROOT


def test_the_published_schema_is_current_and_takes_the_suite():
    published = json.loads((ROOT / "docs" / "cases.schema.json").read_text())
    assert published == schema.json_schema(), "run: conformance schema > docs/cases.schema.json"
    validator = jsonschema.Draft202012Validator(published)
    for name in "flip", "shapes", "stacks", "geometry", "transposed":
        validator.validate(read_yaml(SUITE / f"{name}.yaml", schema.TEXT_KEYS))
    assert not validator.is_valid({"cases": [{"id": "a", "input": [[1]], "strides": 2}]})
