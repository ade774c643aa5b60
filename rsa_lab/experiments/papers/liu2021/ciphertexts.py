"""A PMKRSA ciphertext as anyone can read or write it, with no private key."""

from collections.abc import Iterable

from rsa_lab.schemes.pmkrsa.layout import Layout


def halves(ciphertext: bytes, chunk: int = 0) -> tuple[int, int]:
    """C* and C_R of one chunk."""
    layout = Layout.read(ciphertext)
    star, blind = (int.from_bytes(ciphertext[place]) for place in _places(layout, chunk))
    return star, blind


def with_halves(ciphertext: bytes, star: int, blind: int, chunk: int = 0) -> bytes:
    """The ciphertext with another C* and C_R for one chunk."""
    layout, forged = Layout.read(ciphertext), bytearray(ciphertext)
    for place, value in zip(_places(layout, chunk), (star, blind), strict=True):
        forged[place] = value.to_bytes(layout.value_bytes)
    return bytes(forged)


def _places(layout: Layout, chunk: int) -> Iterable[slice]:
    column, row = divmod(chunk, layout.rows)
    for half in (0, 1):
        place = (2 * column + half) * layout.rows + row
        start = layout.columns_start + place * layout.value_bytes
        yield slice(start, start + layout.value_bytes)
