import json

import numpy as np
import pytest

from edge_aac import Captioner
from edge_aac.audio import read_audio
from edge_aac.distill.recipe import read_recipe
from edge_aac.distill.stages import Build
from edge_aac.distill.teacher_captioner import TeacherCaptioner
from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.metrics import score
from edge_aac.tables import read_references


def cider_d(smoke_build, caption):
    folder = smoke_build / "test-mixtures"
    references = read_references(folder / "captions.csv")
    candidates = [caption(read_audio(folder / name)) for name in references]
    return score(candidates, list(references.values())).corpus["cider_d"]


def cached_files(out):
    return {path: path.stat().st_mtime_ns for path in (out / "cache").rglob("*.*")}


def test_the_teacher_and_the_int8_student_have_learned(smoke_build):
    teacher = TeacherCaptioner(smoke_build / "teacher")
    student = Captioner.load(smoke_build / "models" / "smoke")
    floor = cider_d(smoke_build, lambda _: "wind blows")
    assert cider_d(smoke_build, lambda audio: teacher.caption(audio)[0]) > floor + 0.5
    assert (
        cider_d(smoke_build, lambda x: student.caption(x, 16_000, whole=True)[0].text) > floor + 0.5
    )


def test_the_teacher_takes_audio_longer_than_a_window(smoke_build):
    clip = read_audio(next((smoke_build / "test-mixtures").glob("*.wav")))
    teacher = TeacherCaptioner(smoke_build / "teacher")
    text, scores = teacher.caption(np.resize(clip, 40 * 16_000))
    assert text
    assert scores.shape == (len(teacher.labels),)


def test_a_finished_build_redoes_nothing(smoke_build):
    before = cached_files(smoke_build)
    build = Build(read_recipe("smoke"), [], smoke_build)
    assert len([build.model(*variant) for variant in build.variants()]) == 6
    assert cached_files(smoke_build) == before


def test_a_changed_setting_redoes_only_the_stages_after_it(smoke_build):
    before = cached_files(smoke_build)
    recipe = read_recipe("smoke").model_copy(update={"licence": "MIT"})
    Build(recipe, [], smoke_build).model("smoke", "fp32")
    after = cached_files(smoke_build)
    assert before.items() < after.items()
    assert {path.parent.name.split("-")[0] for path in after.keys() - before.keys()} == {
        "model",
        "calibrated",
    }


def test_a_recipe_for_recordings_asks_for_them(tmp_path):
    with pytest.raises(EdgeAacError, match="--data"):
        Build(read_recipe("sounds"), [], tmp_path)


def test_a_teacher_of_other_sounds_is_refused(smoke_build, tmp_path):
    description = json.loads((smoke_build / "teacher" / "teacher.json").read_text())
    description["labels"].reverse()
    (tmp_path / "teacher.json").write_text(json.dumps(description))
    with pytest.raises(EdgeAacError, match="other sounds"):
        Build(read_recipe("smoke"), [], tmp_path, teacher=tmp_path).student("smoke")
