"""The exercises on RSA and how it breaks."""

from rsa_lab.experiments.teaching.exercises.case import Exercise

EXERCISES: dict[str, Exercise] = {}
