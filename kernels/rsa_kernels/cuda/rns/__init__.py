"""Exponentiation in a residue number system (RNS), on tensor cores. docs/rns.md derives it.

A number is held as its remainders modulo many 30-bit primes. Read in this order:

    plan        how many primes, why that is enough, and where each word lies
    intrinsics  the tensor cores' instruction, and unrolling
    product     Montgomery's product, as two products of matrices
    table       where the powers of a base are kept
    convert     from limbs to residues and back
    power       the kernel
"""
