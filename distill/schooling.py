"""The stage that makes a student: from nothing, or from one that is trained."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge_aac.distill import group
from edge_aac.distill.corpus import Clip, Recording
from edge_aac.distill.decks import Deck
from edge_aac.distill.distillation import Course, distil
from edge_aac.distill.feed import Feed, Part
from edge_aac.distill.fine_tuning import check_captions, fine_tune, unlabelled
from edge_aac.distill.recipe import StudentPlan
from edge_aac.distill.sources.checksums import TRAINED_ON, read_marks, write_marks
from edge_aac.distill.supply import Supply, fingerprint
from edge_aac.distill.tuning import tune_student
from edge_aac.distill.tutor import Tutor
from edge_aac.distill.weights import Saved, find_student, load_student
from edge_aac.distill.workspace import Workspace
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import FrontEnd
from edge_aac.terminal import say

STARTED_FROM = "started_from"  # in a fine-tuned student's provenance


class School:
    def __init__(self, supply: Supply, tutor: Tutor, workspace: Workspace) -> None:
        self._supply, self._tutor, self._workspace = supply, tutor, workspace
        self._mixtures = supply.plan.lessons + supply.plan.extra

    def check(self, plan: StudentPlan) -> None:
        """Before anything is trained."""
        if plan.start_from:
            check_captions(self._clip_decks(plan))
            corpus = self._supply.corpus
            both = {clip.path for clip in corpus.clips} & {clip.path for clip in corpus.recordings}
            if both and not group.rank():
                say(f"{len(both):,} clips have a label and a caption; fine-tuning uses the label")
            labels = find_student(plan.start_from).description()["labels"]
            if labels != [*corpus.sounds][: len(labels)]:
                raise EdgeAacError(
                    f"{plan.start_from} has sounds of its own that --data lacks or orders"
                    " differently: start from a bundled student, and give all your recordings"
                )

    def student(self, name: str, plan: StudentPlan) -> Path:
        supply, teacher = self._supply, self._tutor.provenance()
        start = find_student(plan.start_from) if plan.start_from else None
        inputs = [
            fingerprint(supply.decks("train", self._mixtures)),
            supply.plan.lessons,
            teacher.get("teacher_sha256"),
            start and start.checksum,
            plan.model_dump(mode="json", exclude={"levels"}),
        ]
        held_out = fingerprint(supply.validation_decks())
        saved = Saved(self._workspace.cached("student", *inputs, held_out), "student")
        if not group.once(saved.exists):
            job = self._workspace.job(name, *inputs)
            if start:
                original = load_student(start.folder)
                course = self.course(plan, original.shape.frontend, original.lexicon.sounds)
                recorded = {c.sound.index for c in supply.corpus.recordings if c.split == "train"}
                student = fine_tune(original, course, recorded, plan.schedule, job)
                # A user's few recordings cannot show what else would raise an alert.
                thresholds = start.description()["thresholds"]
            else:
                assert plan.shape, "the recipe is validated"
                validation = supply.validation(plan.shape.frontend)
                course = self.course(plan, plan.shape.frontend)
                student = distil(course, plan.shape, plan.schedule, job)
                thresholds = group.once(lambda: tune_student(student, validation))
            provenance = self._provenance(plan, teacher, start)
            group.once(lambda: saved.write(student, thresholds=thresholds, provenance=provenance))
        return self._workspace.publish(saved.folder, f"students/{name}")

    def course(self, plan: StudentPlan, frontend: FrontEnd, known: Sequence[int] = ()) -> Course:
        """`known` are the sounds that the student names already."""
        supply, tutor = self._supply, self._tutor
        mixed, whole = supply.decks("train", self._mixtures)[0], self._clip_decks(plan)
        share = plan.lesson_share if tutor.has_network and not plan.start_from else 0.0
        parts = [Part(supply.mels(mixed, frontend), mixed.weight * (1 - share))]
        taught = [replace(mixed.cut(supply.plan.lessons), weight=mixed.weight * share), *whole]
        parts += [
            Part(supply.mels(deck, frontend), deck.weight, tutor.lessons(deck))
            for deck in taught
            if deck.weight
        ]
        return Course(Feed(parts), tutor.glossary(known), plan.learns)

    def _clip_decks(self, plan: StudentPlan) -> list[Deck]:
        _, *whole = self._supply.decks("train", 0)
        return unlabelled(whole, self._supply.corpus.recordings) if plan.start_from else whole

    def _provenance(
        self, plan: StudentPlan, teacher: dict[str, Any], start: Saved | None
    ) -> dict[str, Any]:
        corpus = self._supply.corpus
        earlier = start.description()["provenance"] if start else {}
        heard = read_marks({TRAINED_ON: corpus.trained_on}) | read_marks(teacher)
        clips: list[Recording | Clip] = [*corpus.recordings, *corpus.clips]
        return {
            **teacher,
            **({STARTED_FROM: plan.start_from} if start else {}),
            "training_recordings": len({clip.path for clip in clips if clip.split == "train"}),
            "training_mixtures": self._mixtures,
            "schedule": plan.schedule.model_dump(),
            TRAINED_ON: write_marks(heard | read_marks(earlier)),
        }
