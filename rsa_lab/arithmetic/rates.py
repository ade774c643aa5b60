"""The named costs from which estimates are made."""

import re
from dataclasses import dataclass

from rsa_lab.arithmetic.job import Job
from rsa_lab.resources import cpu_family, cpu_model


@dataclass(eq=False)
class Rate:
    """`value` starts as a default. Where that may not fit the hardware, `probe` replaces it."""

    name: str
    value: float
    probe: Job | None = None
    """A job of some milliseconds whose time depends mostly on this rate."""


def unfamiliar_cpu() -> str | None:
    """This CPU's name, unless it is a Zen 3 or later, to which the defaults were fitted."""
    family = cpu_family()
    return None if re.match(r"znver[3-9]", family) else f"{cpu_model()} {family}"
