"""The stages of a build. Each runs those before it, and goes on from where it last stopped.

Every process runs every stage. Whatever writes a result, or asks whether one exists, goes through
`group.once`, so that they all take the same path.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from edge_aac.distill import group
from edge_aac.distill.recipe import Recipe
from edge_aac.distill.schooling import STARTED_FROM, School
from edge_aac.distill.settings import StudentShape
from edge_aac.distill.supply import Supply, fingerprint
from edge_aac.distill.tutor import Tutor
from edge_aac.distill.weights import Saved, bundled_students, find_student
from edge_aac.distill.workspace import Workspace
from edge_aac.export.packaging import export_model
from edge_aac.firmware_bench.streams.calibration import calibrate
from edge_aac.model import INFO_FILE, Model, is_int8
from edge_aac.quantize.compression import compress, recovery_schedule
from edge_aac.quantize.levels import LEVELS, Level, model_name


class Build:
    """A student is named by its key in the recipe, or by the folder of one that is trained."""

    def __init__(
        self, recipe: Recipe, data: Sequence[str], out: Path, teacher: Path | None = None
    ) -> None:
        """`teacher` is a trained teacher's folder, or a table of an outside one's captions."""
        self.recipe, self.workspace = recipe, Workspace(out)
        table, folder = (teacher, None) if teacher and teacher.is_file() else (None, teacher)
        self.supply = Supply(recipe.data, data, self.workspace, table)
        self.tutor = Tutor(recipe.teacher, folder, self.supply, self.workspace)
        self.school = School(self.supply, self.tutor, self.workspace)
        for plan in recipe.students.values():
            self.school.check(plan)
        self._students: dict[str, Saved] = {}

    def teacher(self) -> Path:
        return self.tutor.saved.folder

    def student(self, name: str) -> Path:
        return self._student(name).folder

    def quantized(self, name: str, level: Level) -> Path:
        student, data, plan = self._student(name), self.recipe.data, self.recipe.quantize
        inputs: list[object] = [student.checksum, level]
        if is_int8(level):
            inputs += [fingerprint(self.supply.decks("train", 0)), plan.calibration]
        if schedule := recovery_schedule(level, plan):
            inputs += [data.lessons, schedule]
        held_out = fingerprint(self.supply.validation_decks())
        review = [held_out, plan.max_drop] if is_int8(level) else []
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

    def _student(self, name: str) -> Saved:
        if name not in self._students:
            if plan := self.recipe.students.get(name):
                self._students[name] = Saved(self.school.student(name, plan), "student")
            else:
                self._students[name] = find_student(name, self.recipe.students)
        return self._students[name]

    def _calibrated(self, exported: Path) -> Path:
        hours = self.recipe.data.live_hours
        folder = self.workspace.cached("calibrated", exported.name, self.supply.key, hours)
        if not (folder / INFO_FILE).exists():
            model = Model.open(exported)
            if (start := model.info.provenance.get(STARTED_FROM)) in bundled_students():
                # Its settings come from far more kinds of audio than a user's recordings hold.
                model.with_info(live=Model.open(start).info.live).save(folder)
            else:
                calibrate(model, self.supply.corpus.recordings, hours).save(folder)
        return folder


def _level_name(student: str, level: Level) -> str:
    return model_name(Path(student).resolve().name, level)
