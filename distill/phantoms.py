"""States that stand in for recordings of the sounds that a student knows."""

import torch
from torch import Tensor
from torch.nn import functional as F

from edge_aac.distill.student import Student

_COUNT = 256


@torch.no_grad()
def phantom_states(student: Student, states: Tensor) -> Tensor:
    """(batch, steps, width) of any audio -> (phantoms, width).

    A sound's row in the sound head points roughly at its states. So a phantom lies along one row
    and part of another, as far out as real states do, with noise of their covariance.
    """
    head, tokens, norm = student.sound_head, student.token_head, student.norm
    taught = tokens.sounds[tokens.names_sound.bool()].unique()  # type: ignore[no-untyped-call]
    rows = (head.steps.weight + head.clip.weight)[taught]
    rows = F.normalize(rows - rows.mean(dim=0))
    first, second = rows[torch.randint(len(rows), (2, _COUNT))]
    directions = F.normalize(first + torch.rand_like(second[:, :1]) * second)

    real = states.float().flatten(0, 1)
    centre = real.mean(dim=0)
    spread = real - centre
    noise = torch.randn(_COUNT, len(real), device=real.device) @ spread / len(real) ** 0.5
    phantoms = centre + spread.norm(dim=1).mean() * directions + noise
    on_sphere: Tensor = norm((phantoms - norm.bias) / norm.weight)  # as every real state is
    return on_sphere
