"""A paper's printed table, read from CSV as a person or a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path

from rsa_lab.text import as_text

Rows = dict[int, list[str]]
"""The rows that hold something, by the number of their line."""

_NO_VALUE = re.compile(r"|#?n/?a|n\.a\.|nan|null|none|[-–—?]+", re.I)
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.I)
_DIGITS = re.compile(r"[-+−]?[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?", re.I)
_QUANTITY = re.compile(r"\W{0,3}\d[\W\d]*([^\W\d]{1,7}[\W\d]*){0,2}")
"""Whatever may be meant as a number: `<1`, `8 (0.3)`, `8 ms ± 1 ms`."""
_SPREAD = re.compile(r"\s*\(?(±|\+/?[-−]|\\pm)\s*[.,]?\d.*")
_GROUPED = re.compile(r"-?\d+(,\d{3})+\D*")
_DECIMAL_MARK = re.compile(r"(?:^-?0|\d)([.,])(?:\d{1,2}|\d{4,})$|^-?0([.,])\d+$")
"""A mark that cannot be a thousands separator."""
_MEASURED = re.compile(r"(.+(?<![a-z])[mµμun]?s|.*(seconds|speed-?up))\W*", re.I)
"""A heading under which only numbers can stand."""
_REMARKS = re.compile(r"(remark|note|comment|source)s?", re.I)
_REMARK_LINE = re.compile(rf"#(?!\d)|//|```|[*†‡]+\D|{_REMARKS.pattern} ?:", re.I)


class _DoubtError(Exception):
    """Its arguments are a line's number, and what is unclear there."""


def read_published(path: Path) -> str:
    """The table alone, with commas between its cells, decimal points, and the printed digits."""
    try:
        rows, delimiter = _split(as_text(path.read_bytes()))
        header, body = _table_in(rows)
        _read_numbers(header, body, delimiter)
        _check_labels(header, body)
    except _DoubtError as doubt:
        raise ValueError("{}, line {}: {}".format(path, *doubt.args)) from None
    return _as_csv([header, *body.values()])


def fitted(printed: str, axes: Sequence[str], columns: Iterable[str]) -> str:
    """A table that `read_published` gave, to stand beside one of ours with these names.

    Its headings are spelt as ours are, and a column of remarks that ours lacks is left out.
    """
    if not printed:
        return ""
    header, *body = csv.reader(io.StringIO(printed))
    ours = [*axes, *columns]
    spelling = {_bare(name): name for name in ours if name not in header}
    header = [name if name in ours else spelling.pop(_bare(name), name) for name in header]
    kept = [
        at
        for at, name in enumerate(header)
        if at == 0 or name in ours or _holds_numbers(name, [row[at] for row in body])
    ]
    places = [header.index(axis) for axis in axes if axis in header] or [0]
    if repeated := _repeated(dict(enumerate(body)), places):
        label = ", ".join(body[repeated[0]][at] for at in places)
        raise ValueError(f"two rows of the published table have the label {label}; keep one")
    return _as_csv([row[at] for at in kept] for row in (header, *body))


def _as_csv(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold()).replace("μ", "u")


# Finding the table in the file


def _split(text: str) -> tuple[Rows, str]:
    """The rows under the delimiter that sets the most numbers apart, and that delimiter."""
    if "\0" in text:
        raise _DoubtError(1, "this is not a table in text; save it as CSV UTF-8")
    text = re.sub("[\ufeff\u200b\x1a]", "", text)
    delimiters = "\t;,|"
    if stated := re.match(r'"?sep=(.)', text, re.I):
        text, delimiters = re.sub(r"\A[^\r\n]*", "", text), stated[1]

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [row for row in _rows(text, delimiter, strict=False).values() if len(row) > 1]
        return sum(map(_count_numbers, rows)), len(rows)

    delimiter = max(delimiters, key=merit)
    return _rows(text, delimiter, strict=True), delimiter


def _rows(text: str, delimiter: str, *, strict: bool) -> Rows:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        numbered = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise _DoubtError(reader.line_num, error) from None
    rows = {line: row for line, row in numbered if any(row)}
    margin = min((row.index(_filled(row)[0]) for row in rows.values()), default=0)
    return {line: row[margin:] for line, row in rows.items()}


def _table_in(rows: Rows) -> tuple[list[str], Rows]:
    """The headings, and the rows without the titles, units and remarks around them."""
    top = _heading_line(rows)
    header, body = rows[top], {line: row for line, row in rows.items() if line > top}
    numbered = any(_DIGITS.fullmatch(row[0]) for row in body.values())
    body = {
        line: row
        for line, row in body.items()
        if _filled(row) != _filled(header)
        and not _only_units(row, header)
        and not _is_remark(row, header, among_numbers=numbered or line - 1 not in rows)
    }
    if not body:
        raise _DoubtError(top, "no row follows the headings")
    named = [at for at, name in enumerate(header) if name]
    names = [header[at] for at in named]
    if len({*names}) < len(names):
        raise _DoubtError(top, "each column needs a heading of its own")
    needed = max(at for at in named if at == named[0] or not _REMARKS.fullmatch(header[at]))
    counted = [row[0] for row in body.values()] == [str(n) for n in range(len(body))]  # By pandas.
    for line, row in body.items():
        unnamed = [c for at, c in enumerate(row) if c and at not in named and (at or not counted)]
        remarks = all(re.search(r"[^\W\d]{2}", c) and not _QUANTITY.fullmatch(c) for c in unnamed)
        if unnamed and row[0] and not header[0] and not counted:
            raise _DoubtError(top, "the first column needs a heading")
        if len(row) <= needed or (unnamed and not (remarks and _count_numbers(row))):
            cells = f"{len(row)} cells" if row[1:] else "one cell"
            raise _DoubtError(line, f"{cells} under {len(names)} headings")
    return names, {n: [row[at] if at < len(row) else "" for at in named] for n, row in body.items()}


def _heading_line(rows: Rows) -> int:
    """The first of the fullest lines above the numbers, unless that is a title with commas."""
    lines = [line for line, row in rows.items() if len(_filled(row)) > 1]
    if not lines:
        raise _DoubtError(1, "a table needs headings, separated by commas, semicolons or tabs")
    first = next((line for line in lines if _mostly_numbers(rows[line])), lines[-1])
    above = [line for line in lines if line <= first and not _DIGITS.fullmatch(rows[line][0])]
    if not above:
        raise _DoubtError(first, "the line above these numbers must hold the headings")
    above = [line for line in above if not _REMARK_LINE.match(rows[line][0])] or above
    last = max((line for line in above if line < first), default=first)
    units = any(re.fullmatch(r"\W?[mµμun]?s\W?", cell) for cell in rows[last])
    if _mostly_numbers(rows[first]) and not (units or _count_numbers(rows[last])):
        above = [n for n in above if n >= last or _spaces(rows[n]) <= _spaces(rows[last])]
    top = max(above, key=lambda line: len(_filled(rows[line])))
    if top - 1 in lines and _count_numbers(rows[top - 1]) and _count_numbers(rows[top]):
        raise _DoubtError(top, f"{len(rows[top])} cells, which is more than on the lines above")
    return top


def _is_remark(row: Sequence[str], header: Sequence[str], *, among_numbers: bool) -> bool:
    """A marked line; or a sentence, where that cannot be a row's label."""
    start, *rest = _filled(row)
    sentence = not re.match(r"\W*\d", start) and len(re.findall(r"[^\W\d]{2,}", start)) > 1
    of_times = any(map(_MEASURED.fullmatch, header))
    has_values = any(map(_QUANTITY.fullmatch, rest)) if of_times else bool(rest)
    return bool(_REMARK_LINE.match(start)) or (among_numbers and sentence and not has_values)


def _only_units(row: Sequence[str], header: Sequence[str]) -> bool:
    """Whether it holds nothing but what the headings end with."""
    cells = [cell.strip("()[]") for cell in row]
    pairs = zip(cells, [*header, *[""] * len(row)], strict=False)
    return all(_NO_VALUE.fullmatch(cell) or _bare(cell) == _unit(name) for cell, name in pairs)


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell]


def _spaces(row: Sequence[str]) -> int:
    return "".join(row).count(" ")


def _count_numbers(row: Sequence[str]) -> int:
    return sum(bool(_DIGITS.fullmatch(_SPREAD.sub("", cell))) for cell in row)


def _mostly_numbers(row: Sequence[str]) -> bool:
    return bool(_DIGITS.fullmatch(row[0])) or 2 * _count_numbers(row) > len(_filled(row))


# Reading its cells


def _read_numbers(header: Sequence[str], body: Rows, delimiter: str) -> None:
    """Rewrite each number as Python reads it."""
    cells = {}
    for at, name in enumerate(header):
        # The first column labels the rows, and may mix numbers with words such as "average".
        of_numbers = at > 0 and _holds_numbers(name, [row[at] for row in body.values()])
        for line, row in body.items():
            digits = _undecorated(row[at], name)
            if of_numbers or (_DIGITS.fullmatch(digits) and (at == 0 or digits == row[at])):
                cells[line, at] = digits, of_numbers or (at == 0 and ", " not in digits)
    texts = [digits for digits, _ in cells.values()]
    marks = {m[m.lastindex or 0] for text in texts if (m := _DECIMAL_MARK.search(text))}
    if not marks and delimiter != ";" and not any(map(_GROUPED.fullmatch, texts)):
        marks = {"."}  # With semicolons, or beside "1,024", "1.024" could be either number.
    for (line, at), (digits, required) in sorted(cells.items()):
        if (number := _number(digits, marks)) is not None:
            body[line][at] = number
        elif required:
            raise _DoubtError(
                line,
                f"{body[line][at]!r} under {header[at]} is not clearly a number; "
                "write it as in 1024.5, with no unit or thousands separator",
            )


def _holds_numbers(heading: str, cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not _NO_VALUE.fullmatch(cell)]
    if _MEASURED.fullmatch(heading):
        return True
    if not filled or _REMARKS.fullmatch(heading):
        return False
    plain = sum(bool(_PLAIN.fullmatch(_undecorated(cell, heading))) for cell in filled)
    return 2 * plain >= len(filled) or all(map(_QUANTITY.fullmatch, filled))


def _unit(heading: str) -> str:
    return _bare(re.split(r"[\W_]", heading.rstrip(")]"))[-1])


def _undecorated(cell: str, heading: str) -> str:
    """A number without a footnote's mark, its heading's unit, or its spread after ±."""
    cell = re.sub(r"(?<=\w)\s*[*†‡]+$", "", cell)
    unit = _unit(heading)
    units = {unit, unit.removesuffix("s") if len(unit) > 3 else unit}
    units |= {"x", "×"} if unit in ("speedup", "up") else set()
    for _ in "the spread's unit", "the mean's unit":
        if (found := re.fullmatch(r"(.*\d\)?)[\s-]*([^\W\d]+|×)", cell)) is not None:
            if (_bare(found[2]) or found[2]) not in units:
                return cell
            cell = found[1]
        cell = _SPREAD.sub("", cell)
    return cell


def _number(cell: str, marks: set[str]) -> str | None:
    """The cell as Python reads numbers, given the table's decimal marks; None if in doubt."""
    if _NO_VALUE.fullmatch(cell):
        return ""
    cell = cell.replace("−", "-")
    if "." in marks and _PLAIN.fullmatch(cell) and not ("," in marks and _could_be_grouped(cell)):
        return cell
    if len(marks) == 1:
        [mark] = marks
        whole, point, fraction = cell.partition(mark)
        if _could_be_grouped(whole):
            whole = re.sub(r"[^-\d]", "", whole)
        if "." not in whole and _PLAIN.fullmatch(number := whole + "." * bool(point) + fraction):
            return number
    return cell if "." not in cell and _PLAIN.fullmatch(cell) else None


def _could_be_grouped(digits: str) -> bool:
    return bool(re.fullmatch(r"-?[1-9]\d{0,2}([.,'’\s]\d{3})+", digits))


def _check_labels(header: Sequence[str], body: Rows) -> None:
    """A row is known by its first cell, and by any further axis: a column that is not measured."""
    for line, row in body.items():
        if not row[0]:
            raise _DoubtError(line, f"the row has no label under {header[0]}")
    others = [at for at, name in enumerate(header) if at and not _REMARKS.fullmatch(name)]
    axes = [at for at in others if not _MEASURED.fullmatch(header[at])]
    if repeated := _repeated(body, [0, *(axes[:-1] if axes == others else axes)]):
        earlier, line = repeated
        raise _DoubtError(line, f"the label {body[line][0]} is on line {earlier} too; keep one row")


def _repeated(body: Rows, places: Sequence[int]) -> tuple[int, int] | None:
    """The first two rows that agree in these columns. 512 and 512.0 agree."""
    seen: dict[tuple[object, ...], int] = {}
    for line, row in body.items():
        label = tuple(Decimal(row[at]) if _PLAIN.fullmatch(row[at]) else row[at] for at in places)
        if seen.setdefault(label, line) != line:
            return seen[label], line
    return None
