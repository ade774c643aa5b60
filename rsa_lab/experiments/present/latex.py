"""`rsa-lab report --latex`: booktabs tables, PDF figures, and a document that holds them all."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from rsa_lab.atomic import write_atomically
from rsa_lab.experiments.present.drawing import draw
from rsa_lab.experiments.present.exhibits import Exhibits, differing
from rsa_lab.experiments.present.layout import Layout, Shown
from rsa_lab.experiments.present.plots import Figure
from rsa_lab.experiments.present.vocabulary import heading, paper_number, plain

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
_CHARACTERS_ACROSS = 110
_LINES_ON_A_PAGE = 48


def write_latex(papers: Sequence[Exhibits], folder: Path) -> Path:
    document = [*_PREAMBLE]
    folder.mkdir(exist_ok=True)
    if summary := _side_by_side(papers):
        write_atomically(folder / "summary.tex", "\n".join([*summary, ""]))
        document += [r"\section*{The runs side by side}", r"\input{summary.tex}"]
    for exhibits in papers:
        slug, parts = plain(exhibits.slug), {}
        (folder / slug).mkdir(exist_ok=True)
        for name, tables in exhibits.tables.items():
            for file, (title, layout) in zip(_files(name), tables, strict=False):
                parts[f"{file}.tex"] = _table(_caption(name, title, f"tab:{slug}:{file}"), layout)
        for name, figures in exhibits.figures.items():
            for file, figure in zip(_files(name), (f for f in figures if f.panels), strict=False):
                pdf = draw(figure, exhibits.styles, ["pdf"])["pdf"]
                write_atomically(folder / slug / f"{file}.pdf", pdf)
                parts[f"{file}.figure.tex"] = _figure(figure, slug, file)
        document.append(rf"\section*{{{escape(exhibits.paper['title'])}}}")
        document.append(escape(exhibits.paper["citation"]))
        for file, lines in parts.items():
            write_atomically(folder / slug / file, "\n".join([*lines, ""]))
            document.append(rf"\input{{{slug}/{file}}}")
        document.append(r"\clearpage")
    write_atomically(folder / "report.tex", "\n".join([*document, r"\end{document}", ""]))
    return folder / "report.tex"


def escape(text: str) -> str:
    return "".join(_ESCAPES.get(c, c) for c in " ".join(text.split()) if c.isprintable())


def _files(name: str) -> Iterator[str]:
    """Its own name, then names for the versions that further runs have of a table or a figure."""
    yield plain(name)
    yield from (f"{plain(name)}+{number}" for number in count(2))


def _side_by_side(papers: Sequence[Exhibits]) -> list[str]:
    """The summary of several runs: their speeds, and where their verdicts differ."""
    lines = [
        f"{exhibits.paper['title']}. {comparison.outcome(*runs)}"
        for exhibits in papers
        for runs, comparison in exhibits.comparisons.items()
    ]
    lines += [
        f"{verdicts}: {', '.join(judged.claim.id for judged in claims)}."
        for verdicts, claims in differing(papers).items()
    ]
    if any(exhibits.comparisons for exhibits in papers):
        lines.append("In the tables, a speed of b ÷ a is above 1 where run b was the faster.")
    return [rf"\par\smallskip\noindent {escape(line)}\par" for line in lines]


def _caption(name: str, text: str, label: str, remarks: Iterable[str] = ()) -> str:
    """LaTeX does the numbering, so the paper's own number moves to the end."""
    if number := paper_number(name):
        text = f"{text.replace(f'{number}. ', '').rstrip('.')} (after {number} of the paper)."
    return rf"\caption{{{escape(' '.join([text, *remarks]))}}}\label{{{label}}}"


def _figure(figure: Figure, slug: str, file: str) -> list[str]:
    return [
        r"\begin{figure}[htbp]",
        r"\centering",
        rf"{_SHRUNK_TO_FIT}{{%",
        rf"{_SHRUNK_TO_PAGE}{{\includegraphics{{{slug}/{file}.pdf}}}}}}",
        _caption(figure.name, figure.caption, f"fig:{slug}:{file}", figure.remarks),
        r"\end{figure}",
    ]


def _table(caption: str, layout: Layout) -> list[str]:
    """A float that shrinks to fit the line; or, if it would not fit a page, longtables."""
    blocks = list(map(_block, layout.blocks(_CHARACTERS_ACROSS, wrapped=False)))
    notes = [rf"\textsuperscript{{{mark}}}{escape(n)}." for mark, n in layout.footnotes.items()]
    footnotes = (
        rf"\par\smallskip{{\footnotesize {' '.join([*notes, *map(escape, layout.legend)])}\par}}"
    )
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


def _block(layout: Layout) -> tuple[str, list[str], list[str]]:
    """The alignments, the head and the rows."""
    names, rules = [escape(heading(axis)) for axis in layout.axes], []
    sources = [""] * len(names)
    for name, under in layout.headings:
        names.append(rf"\multicolumn{{{len(under)}}}{{c}}{{{escape(heading(name))}}}")
        rules.append(rf"\cmidrule(lr){{{len(sources) + 1}-{len(sources) + len(under)}}}")
        sources += map(escape, under)
    head = [r"\toprule", _row(names), " ".join(rules), _row(sources), r"\midrule"]
    rows = [_row([*map(escape, labels), *map(_value, row)]) for labels, row in layout.rows]
    return "r" * len(sources), head, [*rows, r"\bottomrule"]


def _row(texts: Iterable[str]) -> str:
    return " & ".join(texts) + r" \\"


def _value(shown: Shown) -> str:
    text = escape(shown.text) or "--"
    if shown.text.isdecimal() and len(shown.text) > 30:
        text = rf"{text[:10]}\ldots{text[-10:]} ({len(text)} digits)"
    spread = rf" {{\scriptsize {escape(shown.spread)}}}" if shown.spread else ""
    return text + spread + (rf"\textsuperscript{{{shown.marks}}}" if shown.marks else "")
