import multiprocessing
import os

import pytest

from edge_aac import Captioner, EdgeAacError
from edge_aac.batch import caption_files
from edge_aac.folders import find_audio
from tests.media import write_wav
from tests.stand_in_model import PHRASES, tone, write_stand_in

# The test run has threads of its own; the command has none when it forks.
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")


@pytest.fixture
def captioner(tmp_path):
    return Captioner.load(write_stand_in(tmp_path / "model").folder, "cpu")


@pytest.fixture
def files(tmp_path):
    lengths = [60, 1, 2, 3] * 3
    clips = [tone(label, seconds) for label, seconds in zip([*PHRASES] * 3, lengths, strict=True)]
    return [str(write_wav(tmp_path / f"{n}.wav", clip)) for n, clip in enumerate(clips)]


def test_folders_give_their_recordings_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["in/b.WAV", "in/a/z.mp3", "in/._b.wav", "in/notes.txt", "other/c.m4a", "no/a.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "in/a/loop").symlink_to(tmp_path / "in")
    (tmp_path / "in/linked").symlink_to(tmp_path / "other")
    os.mkfifo(tmp_path / "in/pipe.wav")
    errors = []
    found = list(find_audio(["z.bin", "in", "no"], errors.append))
    assert found == ["z.bin", "in/a/z.mp3", "in/b.WAV", "in/linked/c.m4a"]
    assert [str(error).split(":")[0] for error in errors] == ["in/pipe.wav", "no"]


@pytest.mark.parametrize("backend", ["cpu", "a GPU, which takes threads in place of processes"])
def test_many_cores_give_the_same_as_one(captioner, files, backend):
    captioner.backend.name = backend
    files.insert(5, "missing.wav")
    alone, together = (list(caption_files(captioner, files, False, cores)) for cores in (1, 3))
    assert isinstance(together[5], EdgeAacError)
    assert list(map(repr, together)) == list(map(repr, alone))


def test_stopping_early_leaves_no_worker(captioner, files):
    before = set(multiprocessing.active_children())
    outcomes = caption_files(captioner, files * 20, False, 2)
    next(outcomes)
    outcomes.close()
    assert set(multiprocessing.active_children()) == before


def test_a_killed_worker_is_an_error_and_not_a_hang(captioner, files):
    before = set(multiprocessing.active_children())
    outcomes = caption_files(captioner, files * 20, False, 2)
    next(outcomes)
    (set(multiprocessing.active_children()) - before).pop().kill()
    with pytest.raises(EdgeAacError, match="killed"):
        list(outcomes)
