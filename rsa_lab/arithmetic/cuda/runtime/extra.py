"""Print the extra that fits this machine's cards and driver: cu13, cu12, or nothing.

The Makefile runs this file before anything is installed, so it uses the standard library alone.
"""

import subprocess
import sys

OLDEST_CARD = {12: (7, 0), 13: (7, 5)}
OLDEST_DRIVER = {12: 525, 13: 580}


def choose_extra(listing: str) -> tuple[str, str]:
    """The extra, or "", and the reason, given a line of "capability, driver" for each card."""
    try:
        rows = [line.split(",") for line in listing.strip().splitlines()]
        cards = [tuple(map(int, capability.split("."))) for capability, _ in rows]
        driver = min(int(version.split(".")[0]) for _, version in rows)
    except ValueError:
        return "", "no NVIDIA GPU answers; for a GPU node, run `make setup CUDA=13` (or 12)"
    usable = [card for card in cards if card >= OLDEST_CARD[12]]
    if not usable:
        return "", "the GPU is too old: the kernels need compute capability 7.0 (a V100) or later"
    for toolkit in (13, 12):
        if driver >= OLDEST_DRIVER[toolkit] and min(usable) >= OLDEST_CARD[toolkit]:
            return f"cu{toolkit}", f"CUDA {toolkit} fits this GPU and driver {driver}"
    return "", f"NVIDIA driver {driver} is too old: update it to {OLDEST_DRIVER[12]} or later"


def list_cards() -> str:
    """What nvidia-smi says, or nothing if it is absent, fails or hangs."""
    query = ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    try:
        return subprocess.run(query, capture_output=True, text=True, timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


if __name__ == "__main__":
    extra, reason = choose_extra(list_cards())
    print(reason, file=sys.stderr)
    print(extra)
