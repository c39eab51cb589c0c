"""Write the JSON Schemas for editors from the records that the loaders use."""

import json
from pathlib import Path

import msgspec

from handrail.policy.spec import PolicySpec
from handrail.suite.spec import SuiteSpec

FOLDER = Path(__file__).parents[1] / "src" / "handrail" / "schemas"


def schemas():
    for name, record in (("policy", PolicySpec), ("suite", SuiteSpec)):
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        schema |= msgspec.json.schema(record)
        yield FOLDER / f"{name}.schema.json", json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    for path, text in schemas():
        path.write_text(text, encoding="utf-8")
