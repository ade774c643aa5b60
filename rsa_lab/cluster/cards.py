"""Keep each rank to the cards that its job has on its own host.

A scheduler names a job's cards in CUDA_VISIBLE_DEVICES, differently on each host, and a launcher
copies its own variables to every rank. Unless the site locks the devices, the first host's numbers
would then open other jobs' cards. So the launcher does not get the variable. A rank has it from
the scheduler if that started it, and otherwise from its command line.
"""

import os
import socket

VISIBLE = "CUDA_VISIBLE_DEVICES"
OF_A_HOST = (
    *(VISIBLE, "GPU_DEVICE_ORDINAL", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"),
    *("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE", "SLURM_SHARDS_ON_NODE"),
)
"""The variables that describe one host's cards."""


def hand_over() -> list[str]:
    """This host's cards, as arguments for the ranks to give to `take_over`."""
    return [f"{socket.gethostname()}={os.environ[VISIBLE]}"] if VISIBLE in os.environ else []


def take_over(argument: str) -> None:
    """Unless a scheduler has named this rank's cards: the caller's, or none on another host."""
    host, _, cards = argument.partition("=")
    if not cards:  # The user has hidden them all.
        os.environ[VISIBLE] = ""
    os.environ.setdefault(VISIBLE, cards if host == socket.gethostname() else "")
