"""Adding a user's sounds and words to a trained student, which keeps what it knew."""

from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edge_aac.distill.distillation import Course, teach
from edge_aac.distill.settings import Schedule
from edge_aac.distill.student import Prediction, Student, count_slots
from edge_aac.distill.training import Losses, device
from edge_aac.distill.workspace import Job

_DRIFT_WEIGHT = 10.0


def fine_tune(
    start: Student, course: Course, recorded: Collection[int], schedule: Schedule, job: Job
) -> Student:
    """`recorded` are the sounds that the course has recordings of.

    A few minutes of audio hold none of most sounds, which would soon be forgotten. So the
    convolutions and the outputs for those sounds stay fixed, and the states are held near their
    first values.
    """
    student = _grown(start, course)
    student.stem.requires_grad_(False)
    lexicon, known = student.lexicon, len(start.lexicon.tokens)
    free_sounds = [sound in recorded for sound in range(len(student.labels))]
    free_tokens = [at >= known or sound in recorded for at, sound in enumerate(lexicon.sounds)]
    _train_only(student.sound_head, free_sounds)
    _train_only(student.token_head, free_tokens)

    def run(mel: Tensor) -> tuple[Prediction, Losses]:
        student.stem.eval()  # its batch norms keep their statistics too
        steps = student.listen(mel)
        with torch.no_grad():
            before = start.predict(steps)
        prediction = student.predict(steps)
        return prediction, {"drift": _DRIFT_WEIGHT * F.mse_loss(prediction.states, before.states)}

    teach(student, run, course, schedule, job)
    return student


def _grown(start: Student, course: Course) -> Student:
    """A copy with room for the course's sounds, tokens and longest captions."""
    vocabulary = course.vocabulary(start.lexicon)
    shape = start.shape.model_copy(
        update={"slots": max(start.shape.slots, count_slots(vocabulary))}
    )
    torch.manual_seed(0)
    student = Student(shape, vocabulary.lexicon, course.glossary.labels).to(device())
    for old, new in zip(start.state_dict().values(), student.state_dict().values(), strict=True):
        new[tuple(map(slice, old.shape))] = old
    return student


def _train_only(head: nn.Module, rows: list[bool]) -> None:
    mask = torch.tensor(rows, device=device())
    for weight in head.parameters():
        weight.register_hook(lambda grad: grad * mask.reshape(-1, *[1] * (grad.ndim - 1)))  # type: ignore[no-untyped-call]
