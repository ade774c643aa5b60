"""The values of `-p NAME VALUE`, read as a person types them."""

import ast
import re
from collections.abc import Container, Mapping
from typing import Any

from rsa_lab.experiments.runner.notebooks import Notebook
from rsa_lab.experiments.runner.parameters import LONG_INTEGER
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.records import as_json, for_profile


def parameters_for(notebook: Notebook, profile: str, overrides: Mapping[str, str]) -> Json:
    """The parameters under this profile and these `-p`, with those that are computed from them."""
    defaults = for_profile(notebook.given({"profile": profile}).parameters, profile)
    asked = overridden(defaults, overrides, notebook.axes)
    edits = {name: asked[name] for name in asked if name in overrides}
    parameters = for_profile(notebook.given({**edits, "profile": profile}).parameters, profile)
    return {name: value for name, value in parameters.items() if name != "profile"}


def overridden(parameters: Json, overrides: Mapping[str, str], axes: Container[str]) -> Json:
    """A parameter among `axes` takes several values even if it now has a single one."""
    changed = dict(parameters)
    for name in parameters.keys() & overrides.keys():
        like, text = parameters[name], overrides[name]
        several = name in axes and "," in text and not isinstance(like, list)
        changed[name] = parse_value(name, text, [like] if several else like)
    return changed


def parse_value(name: str, text: str, like: Any) -> Any:
    """Read `text` as a value of the same kind as `like`. For a list, brackets are optional."""
    text = text.strip()
    if isinstance(like, list) and not (like and isinstance(like[0], list | dict)):
        items = [item for item in text.strip("[]()").split(",") if item.strip()]
        if not items:
            raise ValueError(f"{name} needs at least one value")
        return [parse_value(name, item, like[0] if like else None) for item in items]
    if _kind(like) is str:
        return text.strip("'\"")
    try:
        value = as_json(ast.literal_eval(text.title() if text.isalpha() else text))
    except (ValueError, SyntaxError, TypeError):
        value = text
    kinds = (int, float) if isinstance(like, float) else (_kind(like),)
    if like is not None and _kind(value) not in kinds:
        raise ValueError(f"{name} takes values such as {like!s:.60}, not {text!r}")
    if {type(like), type(value)} <= {int, float} and value <= 0 < like and name != "seed":
        raise ValueError(f"{name} must be positive, not {text}")
    return value


def _kind(value: Any) -> type:
    return int if isinstance(value, str) and re.fullmatch(LONG_INTEGER, value) else type(value)
