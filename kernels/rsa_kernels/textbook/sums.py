"""Modular sums and differences. They cost so little that the tuned CPU ring uses them too."""

from rsa_kernels.jit import kernel, subroutine
from rsa_kernels.textbook.natural import Limbs, Rows, add, at_least, subtract


@subroutine
def add_modulo(a: Limbs, b: Limbs, n: Limbs) -> None:
    """a = a + b mod n, for a and b below n."""
    if add(a, b) or at_least(a, n):
        subtract(a, n)


@kernel
def add_rows(a: Rows, b: Rows, n: Rows) -> None:
    """a = a + b mod n, row by row; b and n repeat."""
    for i in range(len(a)):
        add_modulo(a[i], b[i % len(b)], n[i % len(n)])


@kernel
def subtract_rows(a: Rows, b: Rows, n: Rows) -> None:
    """a = a - b mod n, row by row; b and n repeat."""
    for i in range(len(a)):
        if subtract(a[i], b[i % len(b)]):
            add(a[i], n[i % len(n)])
