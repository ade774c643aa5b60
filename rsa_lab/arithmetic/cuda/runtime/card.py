"""Which GPU this process uses, and whether our kernels can run on it."""

import os
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from rsa_kernels.loading import sheltered
from rsa_lab.arithmetic.cuda.runtime.driver import bindings, call, start
from rsa_lab.arithmetic.cuda.runtime.extra import OLDEST_CARD, OLDEST_DRIVER
from rsa_lab.errors import BackendUnavailable

EMULATOR_NAME = "PTX emulator"
"""What the tests' stand-in driver calls its card."""

_selected = 0


@dataclass(frozen=True)
class Card:
    """A GPU, as its driver describes it."""

    name: str
    compute_capability: tuple[int, int]
    multiprocessors: int
    clock_hz: int
    memory_bytes: int
    driver: str
    """The newest CUDA version that the driver supports, such as "13.0"."""
    index: int
    device_count: int
    """How many cards CUDA_VISIBLE_DEVICES leaves visible; `index` counts among those."""
    emulated: bool
    """True if kernels run on the CPU. Their results are then real, and their times meaningless."""
    shared_bytes: int = 48 << 10
    """The most shared memory that a block may ask for."""


def find_card() -> Card:
    """The card in use, or BackendUnavailable with the cause and the cure."""
    bindings()  # It refuses a forked child, which has inherited the card.
    return _usable_card(_selected)


def select_card(number: int) -> None:
    """Use visible card `number`, modulo how many there are. Call it before making any ring."""
    global _selected
    _selected = number


@sheltered
def toolkit_major() -> int:
    """12 or 13. With both sets of CUDA packages installed, the linker that loads is 13's."""
    from cuda.bindings import nvjitlink
    from cuda.pathfinder import DynamicLibNotFoundError

    installed = int(version("cuda-bindings").split(".")[0])
    try:
        return max(installed, int(nvjitlink.version()[0]))
    except DynamicLibNotFoundError:  # Kernels that are in the cache run without it.
        return installed


@cache
@sheltered
def _usable_card(number: int) -> Card:
    start()
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") not in ("", "0"):
        raise BackendUnavailable(
            "NUMBA_ENABLE_CUDASIM is set, and our kernels do not run on Numba's simulator; "
            "unset it and restart Python"
        )
    count, driver = call("cuDeviceGetCount"), call("cuDriverGetVersion")
    device = call("cuDeviceGet", number % max(count, 1))

    def attribute(name: str) -> int:
        code = getattr(bindings().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(call("cuDeviceGetAttribute", code, device))

    name = call("cuDeviceGetName", 256, device).split(b"\0")[0].decode()
    capability = attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")
    _check_versions(name, capability, driver // 1000)
    if not attribute("MEMORY_POOLS_SUPPORTED"):
        raise BackendUnavailable(
            f"the driver offers no memory pools on {name}; on a virtual GPU, "
            "ask for unified memory to be enabled"
        )
    return Card(
        name=name,
        compute_capability=capability,
        multiprocessors=attribute("MULTIPROCESSOR_COUNT"),
        clock_hz=1000 * attribute("CLOCK_RATE"),
        memory_bytes=call("cuDeviceTotalMem", device),
        driver=f"{driver // 1000}.{driver % 1000 // 10}",
        index=number % count,
        device_count=count,
        emulated=name == EMULATOR_NAME,
        shared_bytes=attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
    )


def _check_versions(name: str, capability: tuple[int, int], driver_major: int) -> None:
    toolkit = toolkit_major()
    card = f"{name} has compute capability {capability[0]}.{capability[1]}"
    use_12 = "run `make setup CUDA=12` or install 'rsa-lab[cu12]' in place of cu13"
    if capability < OLDEST_CARD[12]:
        raise BackendUnavailable(f"{card}; the kernels need 7.0 (a V100) or later")
    if driver_major < 12:
        raise BackendUnavailable(
            f"the NVIDIA driver is too old (CUDA {driver_major}); "
            f"update it to release {OLDEST_DRIVER[12]} or later"
        )
    if toolkit >= 13 and capability < OLDEST_CARD[13]:
        raise BackendUnavailable(f"{card}, which CUDA 13 does not support; {use_12}")
    if driver_major < toolkit:
        raise BackendUnavailable(
            f"the NVIDIA driver is too old for CUDA {toolkit}; "
            f"update it to release {OLDEST_DRIVER[13]} or later, or {use_12}"
        )
