"""Checking that JSON or TOML from a file has the shape that the code expects."""

from typing import Any

NUMBER = (int, float)
_WORDS = {
    bool: "true or false",
    str: "text",
    int: "a number",
    list: "a list",
    dict: "a table of keys and values",
}


def check_shape(value: Any, shape: Any, where: str = "") -> None:
    """Raise ValueError, naming the key, unless the value fits.

    A shape is a type, a tuple of types, [the shape of each item], or a dict of shapes. In a dict,
    "key?" may be absent, and "*" stands for any other key.
    """
    kind = type(shape) if isinstance(shape, dict | list) else shape
    if not isinstance(value, kind):
        wanted = _WORDS[kind[0] if isinstance(kind, tuple) else kind]
        raise ValueError(f"{where or 'it'} must be {wanted}, not {value!r:.40}")
    if isinstance(shape, list):
        for item in value:
            check_shape(item, shape[0], f"each item of {where}")
    elif isinstance(shape, dict):
        known = {key.removesuffix("?"): inner for key, inner in shape.items()}
        for key, inner in dict(value).items():
            if key not in known and "*" not in known:
                raise ValueError(f"unknown key {key!r:.40}: choose from {', '.join(known)}")
            check_shape(inner, known.get(key, known.get("*")), f"{where}.{key}".lstrip("."))
        if missing := [key for key in shape if key[-1] not in "?*" and key not in value]:
            raise ValueError(f"{where or 'it'} lacks {', '.join(missing)}")
