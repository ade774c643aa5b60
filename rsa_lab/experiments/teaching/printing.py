"""A place for what a student's function prints, which may be without end."""

import io

MOST_LINES, MOST_CHARACTERS = 20, 2000


class Printed(io.TextIOBase):
    """Keeps the start of what is written to it. `str` gives that, and says if there was more."""

    def __init__(self) -> None:
        self._text = ""

    def write(self, text: str) -> int:
        if len(self._text) <= MOST_CHARACTERS:
            self._text += text[: MOST_CHARACTERS + 1]
        return len(text)

    def __str__(self) -> str:
        kept = "\n".join(self._text[:MOST_CHARACTERS].splitlines()[:MOST_LINES])
        is_cut = len(self._text) > MOST_CHARACTERS or len(self._text.splitlines()) > MOST_LINES
        return kept + "\n" * bool(kept) + "… and more\n" * is_cut
