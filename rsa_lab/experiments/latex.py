"""`rsa-lab report --latex`: booktabs tables, PDF figures, and a document that holds them all."""

import re
from collections.abc import Mapping
from pathlib import Path

from rsa_lab.experiments.drawing import assign_styles, draw
from rsa_lab.experiments.saved import Result
from rsa_lab.experiments.storage import write_atomically
from rsa_lab.experiments.tables import Layout, Shown

_ESCAPES = {mark: "\\" + mark for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
}
_GREEK = "alpha beta gamma delta epsilon theta lambda mu pi rho sigma tau phi omega"
_ESCAPES |= {
    letter: f"$\\{name}$" for letter, name in zip("αβγδεθλμπρστφω", _GREEK.split(), strict=True)
}
_PREAMBLE = [
    r"\documentclass{article}",
    r"\usepackage[margin=2cm]{geometry}",
    r"\usepackage{booktabs,graphicx}",
    r"\begin{document}",
]


def write_latex(papers: Mapping[str, Mapping[str, Result]], folder: Path) -> Path:
    """`papers` has each paper's result in each run."""
    document = [*_PREAMBLE]
    several = len({run for results in papers.values() for run in results}) > 1
    for slug, results in papers.items():
        (folder / slug).mkdir(parents=True, exist_ok=True)
        title = next(iter(results.values())).record["paper"]["title"]
        document.append(rf"\section*{{{escape(title)}}}")
        for name in dict.fromkeys(name for result in results.values() for name in result.tables):
            versions = {run: r.tables[name] for run, r in results.items() if name in r.tables}
            first = next(iter(versions.values()))
            layout = first.layout(versions if several else None)
            write_atomically(folder / slug / f"{name}.tex", _table(first.title, layout))
            document.append(rf"\input{{{slug}/{name}.tex}}")
        for run, result in results.items():
            styles = assign_styles(result.figures.values())
            for name, figure in result.figures.items():
                stem = re.sub(r"[^\w-]", "-", f"{name}-{run}") if several else name
                write_atomically(
                    folder / slug / f"{stem}.pdf", draw(figure, styles, ["pdf"])["pdf"]
                )
                picture = rf"\includegraphics[width=\linewidth]{{{slug}/{stem}.pdf}}"
                document.append(rf"\begin{{center}}{picture}\end{{center}}")
        document.append(r"\clearpage")
    folder.mkdir(exist_ok=True)
    write_atomically(folder / "report.tex", "\n".join([*document, r"\end{document}", ""]))
    return folder / "report.tex"


def escape(text: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in " ".join(text.split()))


def _table(title: str, layout: Layout) -> str:
    """A float that needs booktabs and graphicx, and shrinks to fit the line."""
    names, sources = (
        [escape(axis.replace("_", " ")) for axis in layout.axes],
        [""] * len(layout.axes),
    )
    rules = []
    for name, under in layout.headings:
        names.append(rf"\multicolumn{{{len(under)}}}{{c}}{{{escape(name.replace('_', ' '))}}}")
        rules.append(rf"\cmidrule(lr){{{len(sources) + 1}-{len(sources) + len(under)}}}")
        sources += map(escape, under)
    rows = [[*map(escape, labels), *map(_cell, cells)] for labels, cells in layout.rows]
    notes = (rf"\textsuperscript{{{mark}}}{escape(n)}." for mark, n in layout.footnotes.items())
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{escape(title)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'r' * len(sources)}}}",
        r"\toprule",
        " & ".join(names) + r" \\",
        " ".join(rules),
        " & ".join(sources) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip{{\footnotesize {' '.join(notes)}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _cell(cell: Shown) -> str:
    text = escape(cell.text) or "--"
    if cell.text.isdecimal() and len(cell.text) > 30:
        text = rf"{text[:10]}\ldots{text[-10:]} ({len(text)} digits)"
    spread = rf" {{\scriptsize {escape(cell.spread)}}}" if cell.spread else ""
    return text + spread + (rf"\textsuperscript{{{cell.marks}}}" if cell.marks else "")
