"""Montgomery multiplication: Algorithm 1 of Fadhil and Younis, Algorithm 3 of Liu et al."""

import numpy as np

from rsa_kernels.jit import subroutine
from rsa_kernels.textbook.natural import Limbs, add, at_least, copy, multiply, subtract


@subroutine
def montgomery_multiply(out: Limbs, a: Limbs, b: Limbs, n: Limbs, n_prime: Limbs) -> None:
    """out = a·b / r mod n, where n is odd and has k limbs, r = 2^(32k) and n' = -1/n mod r.

    Needs a·b < r·n. out may be a or b. Dividing by r only drops limbs, and adding m·n first makes
    those limbs zero without changing the residue.
    """
    k = len(n)
    t, m, u = np.empty(2 * k, np.uint32), np.empty(k, np.uint32), np.empty(2 * k + 1, np.uint32)

    multiply(t, a, b)  # Step 3: t = a·b
    multiply(m, t, n_prime)  # Step 4: m = t·n' mod r (the line that Liu et al. leave out)
    multiply(u, m, n)
    add(u, t)
    u = u[k:]  # u = (t + m·n) / r, which is below 2n
    if at_least(u, n):  # Step 5
        subtract(u, n)
    copy(out, u)
