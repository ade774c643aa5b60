"""A paper's printed table, read from CSV as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

_NO_VALUE = re.compile(r"|n/?a|nan|null|none|[-–—?]+", re.IGNORECASE)
_QUANTITY = re.compile(r"[^\w\s]?\s?[.,]?\d([\d.,'\s]*\d)?(e[-+]?\d+)?\s*[^\d\s]{0,6}", re.I)
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"-?\d+(,\d{3})+\D*")
_DECIMAL_MARK = re.compile(r"(?:^-?0|\d)([.,])(?:\d{1,2}|\d{4,})$|^-?0([.,])\d+$")
"""A mark that cannot be a thousands separator."""


def read_published(path: Path) -> str:
    """The table with commas between its cells, decimal points, and the printed digits."""
    lines, delimiter = _read_lines(path)
    (_, header), *body = lines.items()
    marks = {m[m.lastindex or 0] for _, r in body for c in r if (m := _DECIMAL_MARK.search(c))}
    if (
        not marks
        and delimiter != ";"
        and not any(_GROUPED.fullmatch(c) for _, row in body for c in row)
    ):
        marks = {"."}  # With semicolons, or beside "1,024", "1.024" could be either number.
    for at, name in enumerate(header):
        # The first column labels the rows, and may mix numbers with words such as "average".
        of_numbers = at > 0 and _holds_numbers([row[at] for _, row in body])
        for line, row in body:
            if of_numbers or re.fullmatch(r"\d[\d.,'\s]*", row[at]):
                number = _number(row[at].removesuffix(name.rpartition("_")[2]).strip(), marks)
                if number is not None:
                    row[at] = number
                elif of_numbers or (at == 0 and ", " not in row[at]):
                    raise ValueError(
                        f"{path}, line {line}: {row[at]!r} under {name} is not clearly a number; "
                        "write it as in 1024.5, with no unit or thousands separator"
                    )
    text = io.StringIO()
    # Nothing is left of a row that held only the units.
    rows = (row for row in lines.values() if not all(map(_NO_VALUE.fullmatch, row)))
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _read_lines(path: Path) -> tuple[dict[int, list[str]], str]:
    """The rows that hold something, by line number, all as long as the first; and the delimiter."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not UTF-8; save it as CSV UTF-8") from None
    try:
        dialect = csv.Sniffer().sniff(text.strip().partition("\n")[0], ",;\t")
    except csv.Error:
        raise ValueError(
            f"{path}, line 1: it must name the columns, separated by commas, semicolons or tabs"
        ) from None
    reader = csv.reader(
        io.StringIO(text), delimiter=dialect.delimiter, skipinitialspace=True, strict=True
    )
    lines: dict[int, list[str]] = {}
    header: list[str] = []
    try:
        for row in ([cell.strip() for cell in row] for row in reader if "".join(row).strip()):
            used = max(at for at, cell in enumerate(row, 1) if cell)
            header = header or row[:used]
            if len(header) < 2 or not all(header) or len({*header}) < len(header):
                raise csv.Error("the first line must give each column a name of its own")
            if not used <= len(header) <= len(row):
                raise csv.Error(f"{len(row)} cells under {len(header)} headings")
            if lines and row[: len(header)] == header:
                raise csv.Error("the headings are repeated")
            lines[reader.line_num] = row[: len(header)]
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: {error}") from None
    if len(lines) < 2:
        raise ValueError(f"{path}, line {reader.line_num}: no row follows the headings")
    return lines, dialect.delimiter


def _holds_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not _NO_VALUE.fullmatch(cell)]
    mostly_plain = 2 * sum(bool(_PLAIN.fullmatch(cell)) for cell in filled) >= len(filled)
    return mostly_plain or all(map(_QUANTITY.fullmatch, filled))


def _number(cell: str, marks: set[str]) -> str | None:
    """The cell as Python reads numbers, given the table's decimal marks; None if in doubt."""
    if _NO_VALUE.fullmatch(cell):
        return ""
    cell = cell.replace("−", "-")
    if "." in marks and _PLAIN.fullmatch(cell):
        return cell
    if len(marks) == 1:
        [mark] = marks
        whole, point, fraction = cell.partition(mark)
        if re.fullmatch(r"-?[1-9]\d{0,2}([.,'\s]\d{3})+", whole):
            whole = re.sub(r"[^-\d]", "", whole)
        if "." not in whole and _PLAIN.fullmatch(number := whole + "." * bool(point) + fraction):
            return number
    return cell if "." not in cell and _PLAIN.fullmatch(cell) else None
