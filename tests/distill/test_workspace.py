import pytest

from edge_aac.distill.workspace import Workspace
from edge_aac.errors import EdgeAacError


def publish(root, text):
    workspace = Workspace(root)
    cached = workspace.cached("model", text)
    (cached / "weights").write_text(text)
    return workspace.publish(cached, "models/base")


def test_publishing_the_same_result_touches_nothing(tmp_path, capsys):
    folder = publish(tmp_path, "one")
    (folder / "notes").write_text("mine")
    before = {file: file.stat().st_ino for file in folder.iterdir()}
    publish(tmp_path, "one")
    assert {file: file.stat().st_ino for file in folder.iterdir()} == before
    assert not capsys.readouterr().err


def test_whatever_is_in_the_way_is_kept(tmp_path, capsys):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "base").write_text("a file of the user's")
    (publish(tmp_path, "one") / "notes").write_text("mine")
    folder = publish(tmp_path, "two")
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"weights": "two"}
    first, second = sorted((tmp_path / "previous" / "models").iterdir())
    assert first.read_text() == "a file of the user's"
    assert {file.read_text() for file in second.iterdir()} == {"one", "mine"}
    assert str(second) in capsys.readouterr().err


def test_a_second_build_is_kept_out_until_the_first_ends(tmp_path):
    first, second = Workspace(tmp_path), Workspace(tmp_path)
    with first.claimed(), pytest.raises(EdgeAacError, match="another build"), second.claimed():
        pass
    with second.claimed():
        assert publish(tmp_path, "one").is_dir()
