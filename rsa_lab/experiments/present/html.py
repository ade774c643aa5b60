"""The HTML that notebooks and the report share. Every value is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rsa_lab.experiments.present.vocabulary import heading, plain

TEMPLATES = Environment(
    loader=PackageLoader("rsa_lab.experiments.present"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"heading": heading, "plain": plain}


def render(macro: str, **values: Any) -> str:
    """A macro of parts.html with its style, for a notebook's output."""
    parts: Any = TEMPLATES.get_template("parts.html").module
    return f"<style>{parts.style()}</style>{getattr(parts, macro)(**values)}"
