"""Whether the GMP that gmpy2 loaded is a fair peer on this CPU."""

import gmpy2

from rsa_lab.arithmetic.gmp.tuning import gmp_is_generic, tune_gmp, tuned_for

__all__ = ["describe_gmp", "gmp_is_generic", "tune_gmp"]


def describe_gmp() -> str:
    """Its version, and which routines it runs if it has not recognised the CPU."""
    version: str = gmpy2.mp_version()
    if model := tuned_for():
        return f"{version} (set to its routines for {model}: it does not know this CPU)"
    if gmp_is_generic():
        return f"{version} (generic routines: it does not know this CPU)"
    return version
