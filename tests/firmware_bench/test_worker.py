import os
import signal
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from edge_aac.firmware_bench import timing
from edge_aac.firmware_bench.datasets import Clip, DataSet
from edge_aac.firmware_bench.lineup import line_up
from edge_aac.firmware_bench.power import caption_millijoules
from edge_aac.firmware_bench.probe import Turn
from edge_aac.firmware_bench.subjects import Level
from edge_aac.firmware_bench.worker import Worker
from tests.stand_in_model import tone, write_stand_in


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    clips = [Clip(str(sound), partial(tone, sound, 1), ()) for sound in ("rain", None, "siren")]
    return timing.write_inputs(
        DataSet("tones", "captions", clips), 3, tmp_path_factory.mktemp("in")
    )


@pytest.fixture(scope="module")
def worker(inputs, tmp_path_factory):
    model = write_stand_in(tmp_path_factory.mktemp("model"))
    ballast = np.ones(400_000_000, np.uint8)
    with closing(Worker()) as worker:
        worker.call("start", partial(Level, str(model.folder), "cpu", 1), inputs)
        del ballast
        yield worker


def test_silence_is_never_timed_and_short_clips_are_repeated(inputs):
    assert [np.load(path).shape for path in inputs] == [(48_000,)] * 2


def test_peak_memory_is_the_rows_own_and_not_the_benchs(worker):
    assert 20 < worker.call("peak_rss_mb") < 400


@pytest.mark.parametrize(
    ("load", "cause"),
    [
        (partial(signal.raise_signal, signal.SIGKILL), "killed by signal 9"),
        (partial(os._exit, 3), "status 3"),
        (partial(int, "x"), "ValueError: invalid literal"),
        (partial(print, "noise on stdout"), "AttributeError"),
    ],
)
def test_a_row_that_dies_leaves_its_cause_and_the_others_their_turns(worker, inputs, load, cause):
    with closing(Worker()) as dying:
        dying.call("start", load, inputs)
        assert [who for who, _ in timing.take_turns([dying, worker], 30)] == [worker] * 3
        assert cause in dying.error


def test_percentiles_are_over_calls_and_the_error_over_turns():
    steady = timing.latency([Turn([1.0] * 9 + [11.0], {}, 10.0)] * 20, on_cpu=True)
    assert (steady.p50, steady.p99, steady.runs) == (1, 11, 200)
    assert (steady.p50_error, steady.cpu_share) == (0, 0.5)
    drifting = timing.latency([Turn([float(ms)] * 10, {}, 0) for ms in range(1, 21)], on_cpu=False)
    assert drifting.p50_error > 0.25 and drifting.cpu_share is None


class Readings:
    def __init__(self, *milliwatts):
        self._milliwatts = iter(milliwatts)

    def milliwatts(self, seconds):
        return next(self._milliwatts)


class TwoMilliseconds:
    def send(self, *request):
        pass

    def receive(self):
        return 0.002


def test_energy_is_the_draw_above_idle_for_one_caption(worker):
    assert caption_millijoules(Readings(3500, 5000), TwoMilliseconds(), 0.01) == pytest.approx(3)
    assert caption_millijoules(Readings(3500, 5000), worker, 0.05) > 0
    assert caption_millijoules(Readings(3500, 3490), worker, 0.05) is None


def test_a_teacher_is_known_by_its_folder_and_names_are_kept_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for parent in "ab":
        (tmp_path / parent / "small").mkdir(parents=True)
    (tmp_path / "teacher.json").touch()
    entrants = line_up([str(tmp_path), "a/small", "b/small"], ["cpu", "cuda"], teacher=False)
    assert [(each.name, each.backend) for each in entrants] == [
        (tmp_path.name, "torch"),
        ("small", "cpu"),
        ("small", "cuda"),
        ("small (2)", "cpu"),
        ("small (2)", "cuda"),
    ]
