"""Whole builds of a recipe too small to learn anything."""

from pathlib import Path

import pytest

from edge_aac.distill.recipe import read_recipe
from edge_aac.distill.stages import Build
from edge_aac.model import Model
from tests.distill.pair import run_pair
from tests.distill.tiny import write_recipe


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The folder of a build by two processes, and what each of them printed."""
    folder = tmp_path_factory.mktemp("pair")
    results = run_pair("-m", "edge_aac", "build", write_recipe(folder), "--out", folder)
    assert [status for status, *_ in results] == [0, 0], results[0][2] + results[1][2]
    return folder, results


def test_two_processes_build_one_model_and_one_of_them_reports(built):
    folder, ((_, printed, progress), (_, silence, no_progress)) = built
    names = [str(Path(line).relative_to(folder)) for line in printed.splitlines()]
    assert names == ["teacher", "models/tiny", "test-mixtures"]
    assert "tiny: 4/4" in progress
    assert not silence and "4/4" not in no_progress
    assert Model.open(folder / "models" / "tiny").graph("cpu")
    logs = {log.name.rpartition("-")[0] for log in (folder / "logs").iterdir()}
    assert logs == {"teacher", "tiny", "tiny-int8"}


@pytest.mark.parametrize(
    ("old", "new", "redone"),
    [
        ("steps = 7", "steps = 8", set()),
        ("validation = 100", "validation = 129", {"mixtures, features", "sensitivity"}),
        ("steps = 2", "steps = 1", {"tiny-int8", "sensitivity"}),
        ("steps = 4", "steps = 5", {"tiny", "tiny-int8", "sensitivity"}),
        ("steps = 3", "steps = 2", {"teacher", "lessons", "tiny", "tiny-int8", "sensitivity"}),
    ],
)
def test_a_changed_setting_redoes_only_what_depends_on_it(built, capsys, old, new, redone):
    folder, _ = built
    (folder / "changed.toml").write_text((folder / "tiny.toml").read_text().replace(old, new))
    Build(read_recipe(str(folder / "changed.toml")), [], folder).quantized("tiny", "int8")
    lines = capsys.readouterr().err.splitlines()
    assert {line.partition(":")[0] for line in lines if " taken" in line} == redone
