"""Products of huge numbers on a GPU, by a transform modulo P = 2^64 - 2^32 + 1. In reading order:

plan          P, the digit width and the passes, with the bound that makes a product exact
field         arithmetic modulo P
butterflies   transforms of eight points, in one thread's registers
numbers       reading limbs and digits
passes        the transform, a tile of shared memory at a time
sums          sums of transformed products, and of rows
carries       from coefficients back to limbs; addition and subtraction
"""
