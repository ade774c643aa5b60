"""Where the package lies, and the source tree that it may run from."""

from pathlib import Path

PACKAGE = Path(__file__).parents[2]


def checkout() -> Path | None:
    """The source tree that the package runs from, if it does."""
    return PACKAGE.parent if (PACKAGE.parent / "notebooks").is_dir() else None
