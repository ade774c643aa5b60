"""CSV files in which text stays text when a spreadsheet opens them."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

_FORMULA = re.compile(r"'*(?![-+]?[\d.]+(e[-+]?\d+)?$)[-=+@\t\r]")
"""The start of text that a spreadsheet would run, perhaps behind quotes that say it is text."""


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which a quote stands before whatever a spreadsheet would take for a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def as_written(cell: str) -> str:
    """A cell without the quote that `as_csv` may have put before it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def read_csv(path: Path, content: bytes) -> list[list[str]]:
    """The rows of a file that `as_csv` wrote."""
    try:
        reader = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), strict=True)
        rows = [list(map(as_written, row)) for row in reader if row]
    except (csv.Error, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if uneven := [at for at, row in enumerate(rows, 1) if len(row) != len(rows[0])]:
        raise ValueError(f"{path} is damaged: row {uneven[0]} does not fit the headings")
    return rows
