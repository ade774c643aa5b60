"""A drawing in SVG, which is quick enough to follow a slider. Lengths are pixels."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import cycle

INK, FAINT, RULE, WHITE = "#222222", "#6b6b6b", "#bbbbbb", "#ffffff"
# Tints of Okabe and Ito's colour-blind-safe set, light enough to write on.
PLAIN, BLUE, ORANGE, GREEN = "#f3f3f3", "#bfe0f5", "#fad59a", "#a8e0cc"
DEEP_BLUE, RED = "#0072B2", "#D55E00"
LEFT, WIDTH, ROW = 150, 860, 30
"""Labels end at LEFT, and what they label runs from there to WIDTH."""

Point = tuple[float, float]


class Picture:
    """Drawn from the top down: `y` is the middle of the next row."""

    def __init__(self) -> None:
        self.y, self.caption = 22.0, ""
        self._shapes: list[str] = []

    def text(
        self, x: float, y: float, words: object, anchor: str = "middle", colour: str = INK
    ) -> None:
        place = f'x="{x:.1f}" y="{y + 4.5:.1f}" text-anchor="{anchor}"'
        self._shapes.append(f'<text {place} fill="{colour}">{escape(str(words))}</text>')

    def box(self, x: float, y: float, width: float, fill: str, words: object = "") -> None:
        """`x` is its left edge and `y` its middle."""
        place = f'x="{x:.1f}" y="{y - 12:.1f}" width="{width:.1f}" height="24"'
        self._shapes.append(f'<rect {place} rx="2" fill="{fill}" stroke="{RULE}"/>')
        if words != "":
            self.text(x + width / 2, y, words)

    def line(self, *points: Point, colour: str = FAINT, dashed: bool = False) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        look = f'stroke="{colour}" stroke-width="1.5"' + dashed * ' stroke-dasharray="4 3"'
        self._shapes.append(f'<polyline points="{path}" fill="none" {look}/>')

    def label(self, words: str) -> None:
        self.text(LEFT - 10, self.y, words, "end")

    def row(
        self,
        label: str,
        cells: Iterable[object],
        width: float,
        fills: str | Sequence[str] | None = PLAIN,
        note: str = "",
    ) -> None:
        """Cells from left to right. None is a gap, and without fills there are no boxes."""
        self.label(label)
        x = float(LEFT)
        for cell, fill in zip(cells, cycle([fills] if isinstance(fills, str) else fills or [""])):
            if cell is not None and fill:
                self.box(x, self.y, width, fill, cell)
            elif cell is not None:
                self.text(x + width / 2, self.y, cell, colour=FAINT)
            x += width
        if note:
            self.text(x + 14, self.y, note, "start", FAINT)
        self.y += ROW

    def saying(self, caption: str) -> "Picture":
        self.caption = caption
        return self

    def __repr__(self) -> str:
        return self.caption

    def _repr_html_(self) -> str:
        caption = escape(self.caption)
        frame = f'viewBox="0 0 {WIDTH + 20} {self.y - 8:.0f}" width="{WIDTH + 20}" role="img"'
        style = "max-width: 100%; height: auto; background: white; font: 13px sans-serif"
        return (
            f'<svg {frame} aria-label="{caption}" style="{style}">{"".join(self._shapes)}</svg>'
            f'<p style="line-height: 1.5; max-width: 66em; margin: 4px 0">{caption}</p>'
        )


def require(condition: bool, needs: str) -> None:
    if not condition:
        raise ValueError(f"this picture needs {needs}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def digits(number: int, count: int, base: int = 10) -> list[int]:
    """The lowest `count` digits, as they are written: the most significant first."""
    return [number // base**place % base for place in reversed(range(count))]
