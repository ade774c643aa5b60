"""The exercises on Montgomery's product on a GPU."""

from rsa_lab.experiments.teaching.exercises.case import Exercise

EXERCISES: dict[str, Exercise] = {}
