"""Powers under a toy modulus, from bytes to bytes, with no limbs and no Python ints between."""

import numpy as np

from rsa_kernels.loading import load

MAX_WORD_BITS = 16


def word_powers(data: bytes, width: int, out_width: int, exponent: int, modulus: int) -> bytes:
    """The powers of big-endian blocks of 1 or 2 bytes, as blocks of `out_width` bytes."""
    power_of_words = load("rsa_kernels.textbook.word").power_of_words  # Loads Numba.
    if not 0 < modulus < 1 << MAX_WORD_BITS or not 0 < exponent < 1 << 63:
        raise ValueError(f"a toy key has at most {MAX_WORD_BITS} bits, and a positive exponent")
    if not {width, out_width} <= {1, 2} or len(data) % width:
        raise ValueError("a toy key works on whole blocks of 1 or 2 bytes")
    out = np.empty(len(data) // width * out_width, np.uint8)
    blocks = np.frombuffer(bytes(data), np.uint8)
    if power_of_words(out, out_width, blocks, width, exponent, modulus) >> 8 * out_width:
        raise OverflowError(f"a residue does not fit in {out_width} bytes")
    return out.tobytes()
