"""A trained student taken to one compression level, saved, and loaded again for export."""

import copy
from pathlib import Path

import torch

from edge_aac.distill import group
from edge_aac.distill.feed import Feed
from edge_aac.distill.recipe import QuantizePlan
from edge_aac.distill.settings import Schedule
from edge_aac.distill.student import Student
from edge_aac.distill.supply import Supply
from edge_aac.distill.targets import to_tensor
from edge_aac.distill.training import device
from edge_aac.distill.weights import Saved, load_student, new_student
from edge_aac.distill.workspace import Job
from edge_aac.model import is_int8
from edge_aac.quantize.levels import Level
from edge_aac.quantize.recovery import recover
from edge_aac.quantize.sensitivity import format_ranking, rank_layers, spare_layers
from edge_aac.quantize.simulation import (
    fold_batch_norms,
    keep_in_float,
    prune,
    round_to_int4,
    simulate_int8,
    weight_layers,
)


def recovery_schedule(level: Level, plan: QuantizePlan) -> Schedule | None:
    """None for a level that is not trained."""
    return {"int8": plan.schedule, "int8-sparse": plan.sparse_schedule}.get(level)


def compress(
    student: Saved, level: Level, plan: QuantizePlan, supply: Supply, job: Job, result: Saved
) -> None:
    """Calibration and recovery use training audio; `plan.max_drop` is judged on validation."""
    original = fold_batch_norms(load_student(student.folder))
    compressed, frontend = copy.deepcopy(original), original.shape.frontend
    decks = [deck.cut(plan.calibration) for deck in supply.decks("train", plan.calibration)]
    calibration = supply.feed(decks, frontend) if is_int8(level) else None
    with group.alone():
        if level == "int4":
            round_to_int4(compressed)
        if level == "int8-sparse":
            prune(compressed)
        if calibration:
            simulate_int8(compressed, (to_tensor(records["mel"]) for records in calibration))
    if schedule := recovery_schedule(level, plan):
        mixtures = min(supply.plan.lessons, schedule.steps * schedule.batch_size)
        feed = supply.feed(supply.decks("train", mixtures), frontend)
        recover(compressed, original, feed, schedule, job)
    validation = supply.validation(frontend) if is_int8(level) else None

    def write() -> None:
        in_float: list[str] = []
        if validation:
            in_float = _review_layers(compressed, original, validation, plan, result.folder)
        notes = {key: student.description()[key] for key in ("thresholds", "provenance")}
        result.write(compressed, half=False, level=level, float_layers=in_float, **notes)

    group.once(write)


def _review_layers(
    rounded: Student, original: Student, validation: Feed, plan: QuantizePlan, folder: Path
) -> list[str]:
    """Write what rounding costs in each layer, and return those that are kept in float."""
    # Against its own float weights, so that what pruning cost is not blamed on rounding.
    unrounded = copy.deepcopy(rounded)
    keep_in_float(unrounded, weight_layers(unrounded))
    costs = rank_layers(rounded, unrounded, validation)
    in_float: list[str] = []
    if plan.max_drop is not None:
        ranking = [cost.name for cost in costs]
        in_float = spare_layers(rounded, original, validation, ranking, plan.max_drop)
    (folder / "sensitivity.md").write_text(format_ranking(costs, in_float))
    return in_float


def load_compressed(folder: Path) -> Student:
    saved = Saved(folder, "quantized")
    description = saved.description()
    student = fold_batch_norms(new_student(description))
    if is_int8(description["level"]):
        frontend = student.shape.frontend
        # Any input will do: it only makes room for the saved ranges.
        mel = torch.ones(1, frontend.frames_per_step, frontend.n_mels, device=device())
        simulate_int8(student, [mel])
        keep_in_float(student, description["float_layers"])
    student.load_state_dict(saved.tensors())
    return student
