"""What each part of distillation earns: `python -m edge_aac.distill.ablation RECIPE OUT ...`.

Every row trains the same student shape for the same steps, and is judged in float32.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from numpy.random import Generator
from torch import nn

from edge_aac.distill.decoder import Decoder, Hearing
from edge_aac.distill.mixer import MAX_SOUNDS
from edge_aac.distill.perturbation import perturb
from edge_aac.distill.recipe import StudentPlan, read_recipe
from edge_aac.distill.settings import Lesson, StudentShape
from edge_aac.distill.sounds import load_sounds
from edge_aac.distill.stages import Build
from edge_aac.distill.student import Prediction, Student, read_captions
from edge_aac.distill.targets import any_captions, sound_losses, to_tensor, true_sounds
from edge_aac.distill.tokenizer import Encoder
from edge_aac.distill.training import Losses, train
from edge_aac.distill.tuning import caption_quality, tune_search
from edge_aac.distill.weights import load_student
from edge_aac.distill.wording import Event, describe
from edge_aac.firmware_bench.datasets import open_data
from edge_aac.firmware_bench.quality import judge, views
from edge_aac.frontend import STEP_SECONDS, Floats
from edge_aac.windows import MAX_WINDOW

Writer = Callable[[Prediction], list[str]]

_LESSONS: dict[str, list[Lesson]] = {
    "no teacher": [],
    "teacher's captions and scores": ["captions", "scores"],
    "teacher's encoder states": ["states"],
    "all of the teacher's lessons": ["captions", "scores", "states"],
}
_TAG_THRESHOLDS = (0.15, 0.2, 0.3, 0.4, 0.5)
_BACKGROUND_SHARE = 0.9  # of the window, for a steady sound behind another


def template(prediction: Prediction, threshold: float) -> list[str]:
    """The mixer's own wording, from the sound scores and their times."""
    sounds, captions = list(load_sounds().values()), []
    for steps, clip in zip(
        prediction.step_logits.sigmoid().cpu().numpy(),
        prediction.clip_logits.sigmoid().cpu().numpy(),
        strict=True,
    ):
        best, *others = np.argsort(-clip)[:MAX_SOUNDS].tolist()
        heard = [best] * bool(clip[best] >= 0.05) + [at for at in others if clip[at] >= threshold]
        events: list[Event] = []
        for index in sorted(heard, key=lambda index: sounds[index].kind == "steady"):
            active = np.flatnonzero(steps[:, index] >= steps[:, index].max() / 2)
            start, end = active[0], active[-1] + 1
            lasts = sounds[index].kind == "steady" and end - start >= _BACKGROUND_SHARE * len(steps)
            times = start * STEP_SECONDS, end * STEP_SECONDS
            events.append(Event(sounds[index], *times, background=bool(events) and lasts))
        captions.append(describe(events))
    return captions


def _tuned_template(build: Build, student: Student) -> Writer:
    validation = list(build.supply.validation(student.shape.frontend))
    with torch.inference_mode():
        predictions = [student(to_tensor(records["mel"])) for records in validation]
    references = [row for records in validation for row in records["captions"].tolist()]

    def quality(threshold: float) -> float:
        captions = [text for batch in predictions for text in template(batch, threshold)]
        return caption_quality(captions, references)

    threshold = max(_TAG_THRESHOLDS, key=quality)
    return lambda prediction: template(prediction, threshold)


def _autoregressive(build: Build, plan: StudentPlan, shape: StudentShape) -> tuple[Student, Writer]:
    """The student's encoder and a decoder like the teacher's, trained together with no teacher."""
    course = build.school.course(plan, shape.frontend)
    vocabulary = course.vocabulary()
    encode = Encoder(vocabulary.lexicon)
    torch.manual_seed(0)
    student = Student(
        shape.model_copy(update={"slots": 1}), vocabulary.lexicon, course.glossary.labels
    )
    decoder = Decoder(vocabulary, shape.width, shape.heads, blocks=2, dropout=0.0)

    def losses(rng: Generator) -> Losses:
        batch, _ = course.feed.draw(rng, plan.schedule.batch_size)
        heard = _hearing(student(perturb(to_tensor(batch["mel"]))))
        sounds = sound_losses(*heard[1:], *true_sounds(batch, len(student.labels)))
        return {"words": decoder.loss(heard, encode(any_captions(rng, batch))), **sounds}

    job = build.workspace.job("autoregressive", build.supply.key, plan)
    train(nn.ModuleList([student, decoder]), losses, list, plan.schedule, job)
    with torch.inference_mode():
        lexicon = tune_search(
            student.lexicon,
            build.supply.validation(shape.frontend),
            lambda records: _hearing(student(to_tensor(records["mel"]))),
            decoder.search,
        )
    return student, lambda prediction: decoder.search(_hearing(prediction), lexicon)


def _hearing(prediction: Prediction) -> Hearing:
    return Hearing(prediction.states, prediction.step_logits, prediction.clip_logits)


def _rows(build: Build, plan: StudentPlan) -> Iterator[tuple[str, Student, Writer]]:
    for title, learns in _LESSONS.items():
        share = plan.lesson_share if learns else 0.0
        varied = plan.model_copy(update={"learns": learns, "lesson_share": share})
        student = load_student(build.school.student("-".join(learns) or "alone", varied))
        yield title, student, partial(read_captions, lexicon=student.lexicon)
        if not learns:
            yield f"{title}, tags in a template", student, _tuned_template(build, student)
            yield f"{title}, autoregressive", *_autoregressive(build, varied, student.shape)


@torch.inference_mode()
def _answer(student: Student, write: Writer, samples: Floats, kind: str) -> object:
    prediction = student(to_tensor(student.shape.frontend(samples[:MAX_WINDOW])[None]))
    if kind == "captions":
        return write(prediction)[0]
    return dict(zip(student.labels, prediction.clip_logits[0].sigmoid().tolist(), strict=True))


def main(
    recipe: str,
    out: Path,
    data: Annotated[list[str], typer.Option(help="What the recipe trains on.")],
    judge_on: Annotated[list[str], typer.Option(help="As `bench --data`.")],
    student: str = "nano",
    steps: int = 1_000,
) -> None:
    """Print a JSON line for each row and each data set."""
    build = Build(read_recipe(recipe), data, out)
    plan = build.recipe.students[student]
    schedule = plan.schedule.model_copy(update={"steps": steps})
    sets = open_data(judge_on)
    for title, network, write in _rows(build, plan.model_copy(update={"schedule": schedule})):
        for whole in sets:
            heard = {
                clip.name: _answer(network, write, clip.load(), whole.kind) for clip in whole.clips
            }
            for part in views(whole, {}):
                if result := judge(part, heard):
                    figures = {"metrics": result.metrics, "intervals": result.intervals}
                    print(json.dumps({"row": title, "data": part.name, **figures}), flush=True)


if __name__ == "__main__":
    typer.run(main)
