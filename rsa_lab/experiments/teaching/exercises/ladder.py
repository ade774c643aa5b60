"""The exercises on a faster kernel, rung by rung."""

from rsa_lab.experiments.teaching.exercises.case import Exercise

EXERCISES: dict[str, Exercise] = {}
