"""A network that trains in a moment. As a script: toy.py FOLDER kill|pair|resume."""

import os
import signal
import sys
from pathlib import Path

import torch
from torch import nn

from edge_aac.distill import group, training
from edge_aac.distill.settings import Schedule
from edge_aac.distill.shards import Shards
from edge_aac.distill.workspace import Workspace
from edge_aac.errors import EdgeAacError

STEPS = 80


def job(folder):
    return Workspace(folder).job("toy")


def fit(folder, before_step=lambda count: None, captions=(), steps=STEPS):
    """The weights, and the loss of each step taken. `rare` is used in some batches only."""
    torch.manual_seed(0)
    layers = nn.Linear(4, 128), nn.BatchNorm1d(128), nn.ReLU(), nn.Dropout(0.1), nn.Linear(128, 2)
    body, rare, seen = nn.Sequential(*layers), nn.Linear(4, 2), []

    def losses(rng):
        before_step(len(seen))
        inputs = torch.tensor(rng.normal(size=(32, 4)), dtype=torch.float32).to(training.device())
        parts = {"error": ((body(inputs).float() - inputs[:, :2]) ** 2).mean()}
        if rng.random() < 0.3:
            parts["rare"] = rare(inputs).float().square().mean()
        seen.append(parts["error"].item())
        return parts

    def samples():
        if captions:
            body(torch.randn(8, 4, device=training.device()))
        return captions

    model = nn.ModuleList([body, rare])
    training.train(model, losses, samples, Schedule(steps=steps, learning_rate=0.03), job(folder))
    return model.state_dict(), seen


def killed(folder):
    """Die with the checkpoint of step 31 written and not yet in place."""

    def arm(count):
        if count == 30:
            os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)

    training._CHECKPOINT_SECONDS = 0
    fit(folder, arm)


def paired(folder):
    def fail(count):
        if count == 30 and group.rank() == 1:
            raise EdgeAacError("a clip is unreadable")

    with group.together():
        rank = group.rank()
        training._CHECKPOINT_SECONDS = 1_000 * rank  # the clocks disagree
        Shards.fill(folder / "shards", 5, lambda _: {"maker": [rank]}, "shards")
        torch.save(fit(folder / "unbroken"), folder / f"unbroken-{rank}.pt")
        if sys.argv[2] == "pair":
            fit(folder / "broken", fail)
        torch.save(fit(folder / "broken"), folder / f"resumed-{rank}.pt")


if __name__ == "__main__":
    (killed if sys.argv[2] == "kill" else paired)(Path(sys.argv[1]))
