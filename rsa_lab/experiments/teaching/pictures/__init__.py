"""Pictures of mechanisms, each worked out from its arguments. A notebook shows what they return."""

from rsa_lab.experiments.teaching.pictures.attacks import crt, leak, powers, squarings
from rsa_lab.experiments.teaching.pictures.numbers import barrett, limbs, montgomery, windows
from rsa_lab.experiments.teaching.pictures.transforms import butterflies, convolution, headroom
from rsa_lab.experiments.teaching.pictures.tuning import column_room, halves, interleaved, square
from rsa_lab.experiments.teaching.pictures.workers import amdahl, lanes, threads, warp

__all__ = [
    "amdahl",
    "barrett",
    "butterflies",
    "column_room",
    "convolution",
    "crt",
    "halves",
    "headroom",
    "interleaved",
    "lanes",
    "leak",
    "limbs",
    "montgomery",
    "powers",
    "square",
    "squarings",
    "threads",
    "warp",
    "windows",
]
