"""One step of the transform, on the way there (`split`) and transposed on the way back (`merge`).

A block holds a polynomial modulo y^(2h) - w², and splitting it gives the remainders modulo y^h - w
and y^h + w. So each block has one twiddle factor w, and no order needs reversing. The blocks in z
are numbered as a heap: block n has the factor roots[n], and splits into blocks 2n and 2n + 1.

Every step takes and leaves values within LOOSE = 2.25p. A factor is within p/2, so multiplying by
it takes x·p to at most (0.501 + 0.133x)·p. The comments follow the worst case, in units of p.
"""

from rsa_kernels.cpu.ntt.field import reduced, times
from rsa_kernels.cpu.ntt.plan import as_lanes, roots_of_unity
from rsa_kernels.cpu.ntt.vector import Run, doubles
from rsa_kernels.jit import inlined

_OMEGA = as_lanes(roots_of_unity(3))


@inlined
def split_in_4(x: Run, first: int, last: int, gap: int, roots: Run, block: int) -> None:
    w, left, right = roots[block], roots[2 * block], roots[2 * block + 1]
    for i in range(first, last):
        a, b = reduced(x[i]), x[i + gap]  # 0.51, 2.25
        c, d = times(x[i + 2 * gap], w), times(x[i + 3 * gap], w)  # 0.81
        a, c = a + c, a - c  # 1.31
        b, d = times(b + d, left), times(b - d, right)  # 0.91
        x[i], x[i + gap], x[i + 2 * gap], x[i + 3 * gap] = a + b, a - b, c + d, c - d  # 2.22


@inlined
def merge_4(x: Run, first: int, last: int, gap: int, roots: Run, block: int) -> None:
    w, left, right = roots[block], roots[2 * block], roots[2 * block + 1]
    for i in range(first, last):
        a, b, c, d = x[i], x[i + gap], x[i + 2 * gap], x[i + 3 * gap]
        a, b = a + b, times(a - b, left)  # 4.5, 1.1
        c, d = c + d, times(c - d, right)
        x[i], x[i + 2 * gap] = reduced(a + c), times(a - c, w)  # 9 before; then 0.51, 1.7
        x[i + gap], x[i + 3 * gap] = b + d, times(b - d, w)  # 2.2, 0.8


@inlined
def split_in_2(x: Run, first: int, gap: int, roots: Run, block: int) -> None:
    w = roots[block]
    for i in range(first, first + gap):
        a, b = reduced(x[i]), times(x[i + gap], w)  # 0.51, 0.81
        x[i], x[i + gap] = a + b, a - b  # 1.31


@inlined
def merge_2(x: Run, first: int, gap: int, roots: Run, block: int) -> None:
    w = roots[block]
    for i in range(first, first + gap):
        a, b = x[i], x[i + gap]
        x[i], x[i + gap] = reduced(a + b), times(a - b, w)  # 0.51, 1.1


@inlined
def split_in_3(x: Run, first: int, gap: int, roots: Run, block: int) -> None:
    """Modulo y^h - w, y^h - ωw and y^h - ω²w, where ω² = -1 - ω. `roots` holds w, w² by turns."""
    w, square = roots[2 * block], roots[2 * block + 1]
    for i in range(first, first + gap):
        a, b, c = reduced(x[i]), x[i + gap], x[i + 2 * gap]
        b, c = (times(b, w), times(c, square)) if block else (reduced(b), reduced(c))  # 0.81
        turned = times(b - c, doubles(_OMEGA))  # 0.72
        x[i], x[i + gap], x[i + 2 * gap] = a + b + c, a - c + turned, a - b - turned  # 2.11


@inlined
def merge_3(x: Run, first: int, gap: int, roots: Run, block: int) -> None:
    w, square = roots[2 * block], roots[2 * block + 1]
    for i in range(first, first + gap):
        a, b, c = x[i], x[i + gap], x[i + 2 * gap]
        turned = times(b - c, doubles(_OMEGA))  # 1.1
        a, b, c = reduced(a + b + c), a - c + turned, a - b - turned  # 0.51, 5.6
        b, c = (times(b, w), times(c, square)) if block else (reduced(b), reduced(c))  # 1.25
        x[i], x[i + gap], x[i + 2 * gap] = a, b, c
