"""Our back ends beside gmpy2 and OpenSSL: the source of `rsa-lab bench` and of its notebook."""

from rsa_lab.experiments.bench.suites import Suite, suites
from rsa_lab.experiments.bench.targets import targets

__all__ = ["all_suites"]


def all_suites(profile: str) -> dict[str, Suite]:
    """Each suite by its name, at the sizes of a profile."""
    return {**suites(profile), "targets": targets(profile)}
