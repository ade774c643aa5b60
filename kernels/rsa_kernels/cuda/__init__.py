"""GPU kernels, written for numba-cuda.

A number is a row of 32-bit limbs, least significant first. A group of 1 to 32 neighbouring threads
of a warp holds it in registers, each thread an equal run of limbs. Read in this order:

    intrinsics   what Python cannot say: carry chains, vector loads, unrolling
    group        addition across a group of threads
    montgomery   and barrett: the two modular products
    modular      the kernels: add, multiply, weighted sum, product of a run, power
    constants    what a product needs of each modulus
    per_message  the papers' design, one thread for each number
    rows         moving limbs and bytes about
    ntt          huge numbers, which do not fit a warp's registers
    build        from a kernel's name to machine code, through a disk cache
"""
