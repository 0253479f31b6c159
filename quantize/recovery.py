"""Quantization-aware distillation: a rounded student learns to match its float self."""

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from edge_aac.distill.distillation import sample_captions
from edge_aac.distill.feed import Feed
from edge_aac.distill.settings import Schedule
from edge_aac.distill.student import Prediction, Student
from edge_aac.distill.targets import sound_losses, to_tensor
from edge_aac.distill.training import Losses, train
from edge_aac.distill.workspace import Job
from edge_aac.quantize.simulation import hold_weights_in_range, weight_layers


def token_divergence(prediction: Prediction, target: Prediction) -> Tensor:
    """KL divergence in nats, summed over a clip's slots."""
    found, wanted = (part.token_logits.log_softmax(dim=2) for part in (prediction, target))
    return F.kl_div(found, wanted, reduction="batchmean", log_target=True)


def recover(rounded: Student, original: Student, feed: Feed, schedule: Schedule, job: Job) -> None:
    """Train `rounded` in place. Weights that start at zero, as pruned ones do, stay there."""
    kept = [(layer.weight, layer.weight != 0) for layer in weight_layers(rounded).values()]

    @torch.no_grad()
    def constrain() -> None:
        hold_weights_in_range(rounded)
        for weight, mask in kept:
            weight.mul_(mask)

    def losses(rng: Generator) -> Losses:
        constrain()
        batch, _ = feed.draw(rng, schedule.batch_size)
        mel = to_tensor(batch["mel"])
        with torch.no_grad():
            target = original(mel)
        prediction = rounded(mel)
        scores = target.step_logits.sigmoid(), target.clip_logits.sigmoid()
        return {
            "words": token_divergence(prediction, target),
            "states": F.mse_loss(prediction.states, target.states),
            **sound_losses(prediction.step_logits, prediction.clip_logits, *scores),
        }

    # Mixed precision would add a rounding that the deployed graph does not have.
    train(rounded, losses, lambda: sample_captions(rounded, feed), schedule, job, autocast=False)
    constrain()
