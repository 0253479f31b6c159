"""Muon for hidden weight matrices, AdamW for the rest."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from edge_aac.distill.settings import Schedule

_PRETRAINED_PACE = 0.2  # of the learning rate, for weights that come trained
_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)  # Newton-Schulz coefficients (Jordan et al. 2024)
_ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    """Momentum whose updates are made orthogonal, at the size of AdamW's.

    torch's own Muon takes no convolutions, and always multiplies in bfloat16, which crawls on a
    CPU without it. This one follows autocast.
    """

    def __init__(self, groups: list[dict[str, Any]], lr: float, weight_decay: float) -> None:
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            # A GPU takes as long over one small matrix as over several.
            by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                updates = _orthogonal(torch.stack([*map(self._direction, weights)]).flatten(2))
                size = 0.2 * max(updates.shape[1:]) ** 0.5
                for weight, update in zip(weights, updates, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * size)

    def _direction(self, weight: Tensor) -> Tensor:
        assert weight.grad is not None
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        return weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)


def _orthogonal(matrices: Tensor) -> Tensor:
    """(count, rows, columns)"""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    a, b, c = _QUINTIC
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=a)
    return matrices


def make_optimizers(model: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Each of their groups has a `pace`, which scales the schedule's learning rate."""
    matrices = {
        f"{name}.weight"
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear | nn.Conv2d)
        and "_head" not in name
        and module.weight.shape[1] > 1
    }

    def groups(hidden: bool) -> list[dict[str, Any]]:
        by_pace: dict[float, list[Tensor]] = {1.0: []}
        for name, weight in model.named_parameters():
            if (name in matrices) == hidden:
                pace = _PRETRAINED_PACE if "pretrained" in name.split(".") else 1.0
                by_pace.setdefault(pace, []).append(weight)
        return [{"params": weights, "pace": pace} for pace, weights in by_pace.items()]

    rate = schedule.learning_rate
    return [
        Muon(groups(hidden=True), rate, schedule.weight_decay),
        torch.optim.AdamW(groups(hidden=False), rate, betas=(0.9, 0.98), weight_decay=0.0),
    ]
