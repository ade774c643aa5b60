"""Products of huge numbers by a number-theoretic transform, modulo four primes held in doubles.

A number is N digits in base B = 2^88, that is, a polynomial in x = B. The transform multiplies
polynomials modulo x^N - 1, and so numbers modulo B^N - 1.

N = 2·2^k·m, where m is a small power of three. Writing x = z·u, with z^(2·2^k) = 1 and u^m = 1,
splits the transform into one in z and one in u with no twiddle factors between (Good and Thomas).
Vector a·m + b holds the coefficient of z^a·u^b: in lanes 0 to 3 modulo z^(2^k) - 1, and in lanes
4 to 7 modulo z^(2^k) + 1, with one prime in each lane. So butterflies never cross lanes.

The way back is the transpose of the way there. It uses the same twiddle factors, and leaves N times
the coefficient of x^-i in the place of that of x^i.

Read in this order: plan, field, digits, butterflies, blocks, recombine, sums. Machine detail is
confined to vector.
"""
