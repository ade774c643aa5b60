"""Whether the GMP that gmpy2 loaded is a fair peer on this CPU."""

import ctypes

import gmpy2


def describe_gmp() -> str:
    """Its version, and a remark if it has not recognised the CPU.

    gmpy2's x86-64 wheels hold one set of routines for each CPU family that GMP knew at its
    release. On a later CPU it takes generic ones, which flatters every comparison with it.
    """
    version: str = gmpy2.mp_version()
    gmpy2.powmod(3, 1 << 64, (1 << 256) + 1)  # GMP chooses its routines on first use.
    try:
        library = ctypes.CDLL(gmpy2.gmpy2.__file__)
        chosen = (ctypes.c_void_p * 8).in_dll(library, "__gmpn_cpuvec")
        generic = ctypes.cast(library["__gmpn_addmul_1_x86_64"], ctypes.c_void_p).value
    except (OSError, ValueError, AttributeError):  # A build for one CPU has no such table.
        return version
    return (
        f"{version} (generic routines: it does not know this CPU)" if generic in chosen else version
    )
