"""Every exercise, by the name that `check` takes. Each module here serves one lesson."""

from rsa_lab.experiments.teaching.exercises import (
    attacks,
    cards,
    ladder,
    numbers,
    transforms,
    workers,
)

EXERCISES = {
    name: exercise
    for lesson in (attacks, numbers, workers, transforms, ladder, cards)
    for name, exercise in lesson.EXERCISES.items()
}
