"""Write the JSON Schema by which editors complete and check space files."""

import json
from typing import Any

from bridge.shipped import SHIPPED
from optimizer import SearchSpace


def schema() -> dict[str, Any]:
    found = SearchSpace.model_json_schema()
    # A knob may be just its options, and any YAML scalar is read as the text that was typed.
    options = {"type": ["array", "string"], "items": {"type": ["string", "number", "boolean", "null"]}}
    found["$defs"]["Knob"]["properties"]["options"] |= options
    found["properties"]["knobs"]["additionalProperties"] = {"anyOf": [options, {"$ref": "#/$defs/Knob"}]}
    return found | {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": "A Prompt Calibrator space.",
    }


if __name__ == "__main__":
    (SHIPPED / "space.schema.json").write_text(json.dumps(schema(), indent=2) + "\n")
