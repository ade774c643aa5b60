"""`rsa-lab report --latex`: booktabs tables, PDF figures, and a document that holds them all."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from rsa_lab.atomic import write_atomically
from rsa_lab.experiments.present.comparing import Exhibits
from rsa_lab.experiments.present.drawing import draw
from rsa_lab.experiments.present.layout import Layout, Shown
from rsa_lab.experiments.present.plots import NUMBERED, Figure
from rsa_lab.experiments.present.vocabulary import heading

_ESCAPES = {mark: "\\" + mark for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a row's \\, this and * would be read as options.
    "*": "{*}",
    "−": "$-$",
    "²": "$^2$",
    "³": "$^3$",
}
_SYMBOLS = (
    "±pm ×times ÷div ·cdot ≤leq ≥geq ≠neq ≈approx ≡equiv →to √surd ∞infty µmu αalpha βbeta γgamma "
    "δdelta εepsilon θtheta λlambda μmu πpi ρrho σsigma τtau φphi ωomega ΔDelta ΣSigma"
)
_ESCAPES |= {symbol[0]: f"$\\{symbol[1:]}$" for symbol in _SYMBOLS.split()}
_PREAMBLE = [
    r"\documentclass{article}",
    r"\usepackage[margin=2cm]{geometry}",
    r"\usepackage{booktabs,graphicx,longtable}",
    r"\begin{document}",
]
_SHRUNK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_SHRUNK_TO_PAGE = r"\resizebox{!}{\ifdim\height>0.85\textheight 0.85\textheight\else\height\fi}"
_COLUMNS_ACROSS = 8
_LINES_ON_A_PAGE = 48


def write_latex(papers: Iterable[Exhibits], folder: Path) -> Path:
    document = [*_PREAMBLE]
    for exhibits in papers:
        slug, parts = _plain(exhibits.slug), {}
        (folder / slug).mkdir(parents=True, exist_ok=True)
        for name, (title, layout) in exhibits.tables.items():
            label = f"tab:{slug}:{_plain(name)}"
            parts[f"{_plain(name)}.tex"] = _table(_caption(title, label), layout, exhibits.caution)
        for name, figure in exhibits.figures.items():
            if figure.panels:
                pdf = draw(figure, exhibits.styles, ["pdf"])["pdf"]
                write_atomically(folder / slug / f"{_plain(name)}.pdf", pdf)
                parts[f"{_plain(name)}.figure.tex"] = _figure(figure, slug)
        document.append(rf"\section*{{{escape(exhibits.paper['title'])}}}")
        document.append(escape(exhibits.paper["citation"]))
        for file, lines in parts.items():
            write_atomically(folder / slug / file, "\n".join([*lines, ""]))
            document.append(rf"\input{{{slug}/{file}}}")
        document.append(r"\clearpage")
    folder.mkdir(exist_ok=True)
    write_atomically(folder / "report.tex", "\n".join([*document, r"\end{document}", ""]))
    return folder / "report.tex"


def escape(text: str) -> str:
    return "".join(_ESCAPES.get(c, c) for c in " ".join(text.split()) if c.isprintable())


def _plain(name: str) -> str:
    """A name for a file or a label, where nothing can be escaped: signs become their codes."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda sign: f"-{ord(sign[0]):x}", name)


def _caption(text: str, label: str, remarks: Iterable[str] = ()) -> str:
    """LaTeX does the numbering, so the paper's own number moves to the end."""
    if number := NUMBERED.search(text):
        text = f"{NUMBERED.sub('', text).rstrip('.')} (after {number[1]} of the paper)."
    return rf"\caption{{{escape(' '.join([text, *remarks]))}}}\label{{{label}}}"


def _figure(figure: Figure, slug: str) -> list[str]:
    name = _plain(figure.name)
    return [
        r"\begin{figure}[htbp]",
        r"\centering",
        rf"{_SHRUNK_TO_FIT}{{%",
        rf"{_SHRUNK_TO_PAGE}{{\includegraphics{{{slug}/{name}.pdf}}}}}}",
        _caption(figure.caption, f"fig:{slug}:{name}", figure.remarks),
        r"\end{figure}",
    ]


def _table(caption: str, layout: Layout, caution: str) -> list[str]:
    """A float that shrinks to fit the line; or, if it would not fit a page, longtables."""
    blocks = list(_blocks(layout))
    notes = [rf"\textsuperscript{{{mark}}}{escape(n)}." for mark, n in layout.footnotes.items()]
    footnotes = rf"\par\smallskip{{\footnotesize {' '.join([*notes, escape(caution)])}\par}}"
    if len(blocks) * (len(layout.rows) + 4) <= _LINES_ON_A_PAGE:
        lines = [r"\begin{table}[htbp]", r"\centering", caption]
        for columns, head, rows in blocks:
            lines.append(rf"\par\medskip{_SHRUNK_TO_FIT}{{\begin{{tabular}}{{{columns}}}")
            lines += [*head, *rows, r"\end{tabular}}"]
        return [*lines, footnotes, r"\end{table}"]
    lines = [r"\begingroup\footnotesize\setlength{\tabcolsep}{3pt}"]
    for number, (columns, head, rows) in enumerate(blocks):
        if number:
            lines.append(r"\addtocounter{table}{-1}")  # Each longtable takes a number.
        lines.append(rf"\begin{{longtable}}{{{columns}}}")
        lines += [] if number else [caption + r" \\", *head, r"\endfirsthead"]
        lines += [*head, r"\endhead", *rows, r"\end{longtable}"]
    return [*lines, footnotes, r"\endgroup"]


def _blocks(layout: Layout) -> Iterator[tuple[str, list[str], list[str]]]:
    """The alignments, head and rows of as many columns at a time as can be read across a page."""
    groups: list[list[tuple[str, list[str]]]] = []
    for name, under in layout.headings:
        if not groups or sum(len(u) for _, u in groups[-1]) + len(under) > _COLUMNS_ACROSS:
            groups.append([])
        groups[-1].append((name, under))
    start = 0
    for group in groups:
        names, sources, rules = (
            [escape(heading(axis)) for axis in layout.axes],
            [""] * len(layout.axes),
            [],
        )
        for name, under in group:
            names.append(rf"\multicolumn{{{len(under)}}}{{c}}{{{escape(heading(name))}}}")
            rules.append(rf"\cmidrule(lr){{{len(sources) + 1}-{len(sources) + len(under)}}}")
            sources += map(escape, under)
        stop = start + len(sources) - len(layout.axes)
        head = [r"\toprule", _row(names), " ".join(rules), _row(sources), r"\midrule"]
        rows = [
            _row([*map(escape, labels), *map(_cell, cells[start:stop])])
            for labels, cells in layout.rows
        ]
        yield "r" * len(sources), head, [*rows, r"\bottomrule"]
        start = stop


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(cell: Shown) -> str:
    text = escape(cell.text) or "--"
    if cell.text.isdecimal() and len(cell.text) > 30:
        text = rf"{text[:10]}\ldots{text[-10:]} ({len(text)} digits)"
    spread = rf" {{\scriptsize {escape(cell.spread)}}}" if cell.spread else ""
    return text + spread + (rf"\textsuperscript{{{cell.marks}}}" if cell.marks else "")
