"""Modular arithmetic on several numbers at once, one in each SIMD lane. Lanes never talk.

A number is L digits in base β = 2^w, least significant first, and digit i of all the lanes is one
vector. Products are summed into 64-bit *columns*, which have room to spare, and carries are
propagated only when digits are needed again.

Constant time rests on a rule: nothing in this folder branches on a digit, or finds an address from
one. Only power.py looks at values, those of the exponents, and not when it is told they are secret.

Read columns, montgomery, barrett, karatsuba, table and routines for one product; then residues,
windows and power. Only strip, pairs and short are LLVM code.
"""
