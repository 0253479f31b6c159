"""The stages of a build. Each runs those before it, and goes on from where it last stopped.

Every process runs every stage. Whatever writes a result, or asks whether one exists, goes through
`group.once`, so that they all take the same path.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from edge_aac.distill import group
from edge_aac.distill.distillation import Course, distil
from edge_aac.distill.recipe import Recipe
from edge_aac.distill.settings import StudentShape
from edge_aac.distill.shards import Shards
from edge_aac.distill.sounds import load_sounds
from edge_aac.distill.supply import Supply
from edge_aac.distill.teaching import lesson_columns, train_teacher
from edge_aac.distill.tuning import tune
from edge_aac.distill.weights import Saved, load_teacher
from edge_aac.distill.workspace import Workspace
from edge_aac.errors import EdgeAacError
from edge_aac.export.packaging import export_model
from edge_aac.firmware_bench.streams.calibration import calibrate
from edge_aac.model import INFO_FILE, Model
from edge_aac.quantize.compression import compress, recovery_schedule
from edge_aac.quantize.levels import LEVELS, Level, is_int8, model_name


class Build:
    """A student is named by its key in the recipe, or by the folder of one that is trained."""

    def __init__(
        self, recipe: Recipe, data: Path | None, out: Path, teacher: Path | None = None
    ) -> None:
        self.recipe, self._given_teacher = recipe, teacher
        self.workspace = Workspace(out)
        self.supply = Supply(recipe.data, data, self.workspace)
        self._students: dict[str, Saved] = {}
        group.once(lambda: self.supply.key)  # decodes the corpus; the others then find it cached

    def teacher(self) -> Path:
        return self._teacher.folder

    def student(self, name: str) -> Path:
        return self._student(name).folder

    def quantized(self, name: str, level: Level) -> Path:
        student, data, plan = self._student(name), self.recipe.data, self.recipe.quantize
        inputs: list[object] = [student.checksum, level]
        if is_int8(level):
            inputs += [self.supply.key, plan.calibration]
        if schedule := recovery_schedule(level, plan):
            inputs += [data.lessons, schedule]
        review = [data.validation, plan.max_drop] if is_int8(level) else []
        saved = Saved(self.workspace.cached("quantized", inputs, review), "quantized")
        if not group.once(saved.exists):
            job = self.workspace.job(f"{Path(name).resolve().name}-{level}", inputs)
            compress(student, level, plan, self.supply, job, saved)
        return self.workspace.publish(saved.folder, f"quantized/{_level_name(name, level)}")

    def model(self, name: str, level: Level) -> Path:
        source, licence = Saved(self.quantized(name, level), "quantized"), self.recipe.licence
        title = _level_name(name, level)
        folder = self.workspace.cached("model", source.checksum, title, licence)
        if not group.once((folder / INFO_FILE).exists):
            frontend = StudentShape(**source.description()["shape"]).frontend
            validation = self.supply.validation(frontend)
            group.once(lambda: export_model(source, title, licence, validation, folder))
        calibrated = group.once(lambda: self._calibrated(folder))
        return self.workspace.publish(calibrated, f"models/{title}")

    def variants(
        self, students: Sequence[str] = (), levels: Sequence[Level] = ()
    ) -> Iterator[tuple[str, Level]]:
        """Each student at each level; by default, those that the recipe lists."""
        for name in students or self.recipe.students:
            plan = self.recipe.students.get(Path(name).name)
            yield from ((name, level) for level in levels or (plan.levels if plan else LEVELS))

    @cached_property
    def _teacher(self) -> Saved:
        if self._given_teacher:
            given = Saved(self._given_teacher, "teacher")
            if given.description()["labels"] != list(load_sounds()):
                raise EdgeAacError(f"{given.folder} knows other sounds than sounds.toml has")
            return given
        plan = self.recipe.teacher
        inputs = self.supply.key, self.recipe.data.lessons, plan
        saved = Saved(self.workspace.cached("teacher", *inputs), "teacher")
        if not group.once(saved.exists):
            features, job = self.supply.features(plan.shape), self.workspace.job("teacher", *inputs)
            teacher = train_teacher(features, plan.shape, plan.schedule, job)
            group.once(lambda: saved.write(teacher))
        return Saved(self.workspace.publish(saved.folder, "teacher"), "teacher")

    def _student(self, name: str) -> Saved:
        if name not in self._students:
            folder = self._distil(name) if name in self.recipe.students else Path(name)
            if not Saved(folder, "student").exists():
                known = ", ".join(self.recipe.students)
                raise EdgeAacError(
                    f"no student {name!r}: it is neither a folder nor one of {known}"
                )
            self._students[name] = Saved(folder, "student")
        return self._students[name]

    def _distil(self, name: str) -> Path:
        plan, data, teacher = self.recipe.students[name], self.recipe.data, self._teacher
        source = self.supply.key, teacher.checksum
        sizes, settings = (data.lessons, data.extra), (plan.shape, plan.schedule, plan.lesson_share)
        folder = self.workspace.cached("student", *source, (*sizes, data.validation), settings)
        saved = Saved(folder, "student")
        if not group.once(saved.exists):
            mixtures = self.supply.mels("train", plan.shape.frontend, sum(sizes))
            validation = self.supply.validation(plan.shape.frontend)
            course = Course(mixtures, self._lessons(teacher), plan.lesson_share)
            job = self.workspace.job(name, *source, sizes, settings)
            student = distil(course, plan.shape, plan.schedule, job)
            provenance = {
                "teacher_encoder": teacher.description()["shape"]["encoder"],
                "teacher_sha256": teacher.checksum,
                "training_recordings": sum(
                    clip.split == "train" for clip in self.supply.recordings
                ),
                "training_mixtures": sum(sizes),
                "schedule": plan.schedule.model_dump(),
            }
            thresholds = group.once(lambda: tune(student, validation))
            group.once(lambda: saved.write(student, thresholds=thresholds, provenance=provenance))
        return self.workspace.publish(folder, f"students/{name}")

    def _calibrated(self, exported: Path) -> Path:
        hours = self.recipe.data.live_hours
        folder = self.workspace.cached("calibrated", exported.name, self.supply.key, hours)
        if not (folder / INFO_FILE).exists():
            calibrate(Model.open(exported), self.supply.recordings, hours).save(folder)
        return folder

    def _lessons(self, saved: Saved) -> Shards:
        teacher = load_teacher(saved.folder)
        features = self.supply.features(teacher.shape)
        folder = self.workspace.cached("lessons", self.supply.key, saved.checksum)
        return Shards.fill(
            folder,
            features.count,
            lambda index: lesson_columns(teacher, features[index]),
            "lessons",
        )


def _level_name(student: str, level: Level) -> str:
    return model_name(Path(student).resolve().name, level)
