"""The values of `-p NAME VALUE`, read as a person types them."""

import ast
import json
from collections.abc import Mapping
from typing import Any

from rsa_lab.experiments.store.json_files import Json


def overridden(parameters: Json, overrides: Mapping[str, str]) -> Json:
    return {
        name: parse_value(name, overrides[name], value) if name in overrides else value
        for name, value in parameters.items()
    }


def parse_value(name: str, text: str, like: Any) -> Any:
    """Read `text` as a value of the same kind as `like`. For a list, brackets are optional."""
    text = text.strip()
    if isinstance(like, list) and not (like and isinstance(like[0], list | dict)):
        items = [item for item in text.strip("[]()").split(",") if item.strip()]
        if not items:
            raise ValueError(f"{name} needs at least one value")
        return [parse_value(name, item, like[0] if like else None) for item in items]
    if isinstance(like, str):
        return text.strip("'\"")
    try:
        value = json.loads(json.dumps(ast.literal_eval(text.title() if text.isalpha() else text)))
    except (ValueError, SyntaxError, TypeError):
        value = text
    kinds = (int, float) if isinstance(like, float) else (type(like),)
    if like is not None and type(value) not in kinds:
        raise ValueError(f"{name} takes values such as {like}, not {text!r}")
    if type(like) in (int, float) and value <= 0 < like and name != "seed":
        raise ValueError(f"{name} must be positive, not {text}")
    return value
