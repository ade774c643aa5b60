"""From the bytes of a file that a person saved to its text."""

import math
from collections.abc import Sequence

from rsa_kernels.loading import load

UNICODE = ("utf_32", "utf_16", "utf_8")
"""The first two are recognised by their byte-order mark."""


def as_text(content: bytes, encodings: Sequence[str] = (*UNICODE, "cp1252", "latin_1")) -> str:
    """The text in the first of these encodings that fits, or "". Any bytes fit Latin-1.

    The order decides, and not the library's statistics: our files have too few letters for those,
    which take a short password in UTF-8 for Korean, and a table with ± for Japanese.
    """
    from_bytes = load("charset_normalizer").from_bytes  # `import rsa_lab` does not need it.
    fitting = from_bytes(content, cp_isolation=[*encodings], threshold=math.inf)
    return str(min(fitting, key=lambda match: encodings.index(match.encoding), default=""))
