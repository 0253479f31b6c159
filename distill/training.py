"""The training loop that the teacher, the students and quantization-aware distillation share."""

import time
from collections.abc import Callable

import numpy as np
import torch
from accelerate.utils import broadcast
from numpy.random import Generator
from torch import Tensor, nn

from edge_aac.distill import group
from edge_aac.distill.checkpoint import restore_checkpoint, save_checkpoint
from edge_aac.distill.curves import Curves, Samples
from edge_aac.distill.optimizer import make_optimizers
from edge_aac.distill.progress import progress
from edge_aac.distill.settings import Schedule
from edge_aac.distill.workspace import Job
from edge_aac.errors import EdgeAacError

Losses = dict[str, Tensor]

SAMPLE_CLIPS = 6  # whose captions are logged

_SAMPLINGS = 10  # in one training
_CHECKPOINT_SECONDS = 60
_WARM_UP_SHARE = 0.03
_DECAY_SHARE = 0.6


def device() -> torch.device:
    return torch.device(group.accelerator().device)


def has_bfloat16() -> bool:
    if device().type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision(enabled: bool = True) -> torch.autocast:
    if _needs_float16():
        return torch.autocast(device().type, torch.float16, enabled=enabled)
    return torch.autocast(device().type, torch.bfloat16, enabled=enabled and has_bfloat16())


def train(
    model: nn.Module,
    losses: Callable[[Generator], Losses],
    samples: Callable[[], Samples],
    schedule: Schedule,
    job: Job,
    autocast: bool = True,
) -> None:
    """Minimise the sum of `losses`, going on from the job's checkpoint if it exists.

    All randomness comes from the step's number and the process's rank, so a resumed run ends as an
    unbroken one would. Each process draws its own batch, and all end with the same model.
    """
    model.to(device()).train()
    if device().type == "cuda":
        torch.cuda.reset_peak_memory_stats()  # a feed goes by the peak of this training
    optimizers = make_optimizers(model, schedule)
    scaler = torch.amp.GradScaler(device().type, enabled=autocast and _needs_float16())
    state = {"model": model, "scaler": scaler, **{type(one).__name__: one for one in optimizers}}
    done = restore_checkpoint(job.checkpoint, state) if group.once(job.checkpoint.exists) else 0
    _copy_first_process(model)
    curves = Curves(job.log, done) if group.rank() == 0 else None
    recent: dict[str, float] = {}

    def note() -> str:
        return " ".join(f"{name} {value:.3f}" for name, value in recent.items())

    saved = time.monotonic()
    for step in progress(range(done, schedule.steps), job.title, schedule.steps, done, note):
        seed, rate = step * group.size() + group.rank(), _learning_rate(schedule, step)
        torch.manual_seed(seed)
        with mixed_precision(autocast):
            parts = losses(np.random.default_rng(seed))
        model.zero_grad()
        group.accelerator().backward(scaler.scale(torch.stack(list(parts.values())).sum()))
        _average_gradients(model)
        if not _update(model, optimizers, scaler, rate):
            raise EdgeAacError(f"{job.title} diverged at step {step + 1}: lower its learning_rate")
        if not curves:
            continue  # only the first process keeps records, so no other's clock matters
        values = {name: loss.item() for name, loss in parts.items()}
        for name, value in values.items():
            recent[name] = 0.98 * recent.get(name, value) + 0.02 * value
        numbers = {f"loss/{name}": value for name, value in values.items()}
        curves.add_numbers(step + 1, {**numbers, "learning_rate": rate})
        left = schedule.steps - step - 1
        if left % -(-schedule.steps // _SAMPLINGS) == 0:
            with torch.no_grad():
                model.eval()
                curves.add_captions(step + 1, samples())
                model.train()
        if time.monotonic() - saved > _CHECKPOINT_SECONDS or not left:
            save_checkpoint(job.checkpoint, state, step + 1)
            saved = time.monotonic()
    _copy_first_process(model)  # each has batch norm statistics of its own
    model.eval()


def _needs_float16() -> bool:
    return device().type == "cuda" and not has_bfloat16()


def _learning_rate(schedule: Schedule, step: int) -> float:
    """A short rise, a plateau, then a straight fall to zero."""
    rise = (step + 1) / (_WARM_UP_SHARE * schedule.steps)
    fall = (schedule.steps - step) / (_DECAY_SHARE * schedule.steps)
    return schedule.learning_rate * min(rise, fall, 1.0)


def _update(
    model: nn.Module,
    optimizers: list[torch.optim.Optimizer],
    scaler: torch.amp.GradScaler,
    rate: float,
) -> bool:
    """False if training has diverged. An overflow of float16 only skips the step."""
    for optimizer in optimizers:
        scaler.unscale_(optimizer)
    is_finite = bool(nn.utils.clip_grad_norm_(model.parameters(), 5.0).isfinite())
    if is_finite:
        for optimizer in optimizers:
            for weights in optimizer.param_groups:
                weights["lr"] = rate * weights["pace"]
            with mixed_precision():
                optimizer.step()
    scaler.update()
    return is_finite or scaler.get_scale() > 1


def _average_gradients(model: nn.Module) -> None:
    """Over the processes. A weight that none of them used keeps no gradient, and so stays put.

    DistributedDataParallel would tie every loss to one `forward`, and would hang on a process
    that failed in mid-step. These networks are small enough to send in one piece.
    """
    if group.size() == 1:
        return
    weights = list(model.parameters())
    uses = np.any(group.gather([weight.grad is not None for weight in weights]), axis=0)
    used = [weight for weight, is_used in zip(weights, uses, strict=True) if is_used]
    own = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in used]
    total = group.accelerator().reduce(torch.cat([part.flatten() for part in own]), "sum")
    means = (total / group.size()).split([weight.numel() for weight in used])
    for weight, mean in zip(used, means, strict=True):
        weight.grad = mean.view_as(weight)


def _copy_first_process(model: nn.Module) -> None:
    if group.size() > 1:
        group.wait()
        broadcast(list(model.state_dict().values()))
