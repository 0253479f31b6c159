import threading

import numpy as np
import pytest

from edge_aac.errors import EdgeAacError
from edge_aac.live import backlog
from edge_aac.live.backlog import Arrival, Backlog, read_pcm
from edge_aac.live.health import Health
from tests.media import encode
from tests.stand_in_model import tone


def fill(queue, seconds):
    for second in range(seconds):
        queue.put(np.full(100, second, np.float32))
    queue.end()


def test_a_microphone_loses_its_oldest_audio_and_says_how_much():
    fill(queue := Backlog(100), 20)
    [arrival] = queue
    assert arrival.dropped == 14 and set(arrival.samples) == set(range(14, 20))
    assert next(Health(100).check(arrival)) == "fell behind, and dropped 14.0 s of old audio"


def test_a_piped_recording_waits_and_a_live_pipe_does_not(monkeypatch):
    queue = Backlog(100, may_wait=True)
    threading.Thread(target=fill, args=(queue, 200), daemon=True).start()
    arrivals = list(queue)
    assert np.concatenate([one.samples for one in arrivals])[::100].tolist() == list(range(200))

    queue = Backlog(100, may_wait=True)
    for second in range(20):
        monkeypatch.setattr(backlog.time, "monotonic", lambda now=second: now)
        queue.put(np.zeros(100, np.float32))
    assert next(iter(queue)).dropped == 14


def test_each_problem_is_told_once_and_so_is_its_end():
    health, fine = Health(16_000), tone("rain", 1)
    seconds = [*[fine * 0] * 9, fine, *[(fine * 9).clip(-1, 1), fine] * 3, *[fine] * 10, None, None]
    notices = [notice for samples in seconds for notice in health.check(Arrival(samples))]
    expected = ["dead", "fine again", "clipping", "fine again", "no audio"]
    assert all(word in notice for word, notice in zip(expected, notices, strict=True))


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.flac", "flac", {}),
        ("a.ogg", "libopus", {}),
        ("a.mp3", "libmp3lame", {}),
        ("a.mp3", "libmp3lame", {"id3v2_version": "0"}),
        ("a.mka", "aac", {}),
        ("a.m4a", "aac", {}),
    ],
)
def test_another_format_is_not_heard_as_pcm(tmp_path, name, codec, options):
    path = encode(tmp_path / name, tone("rain", 0.2), 16_000, codec, **options)
    with path.open("rb") as file, pytest.raises(EdgeAacError, match="not 16-bit PCM"):
        next(read_pcm(file.fileno(), 16_000))


@pytest.mark.parametrize("start", [b"\xff\xfb\x90\x00", b"ID3\x00"])
def test_pcm_may_start_a_little_like_an_mp3(tmp_path, start):
    (tmp_path / "a.raw").write_bytes(start * 50)
    with (tmp_path / "a.raw").open("rb") as file:
        assert len(next(read_pcm(file.fileno(), 16_000)).samples) == 100
