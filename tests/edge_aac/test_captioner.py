import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from edge_aac import Caption, Captioner, EdgeAacError, Sound
from edge_aac.frontend import level_db
from tests.media import write_wav
from tests.stand_in_model import PHRASES, tone, write_stand_in


class Watched:
    """A real back end that notes the steps of each pass, and may alter its outputs."""

    def __init__(self, backend):
        self.name, self.backend = backend.name, backend
        self.passes = []
        self.alter = lambda outputs: outputs

    def run(self, mel):
        outputs = self.backend.run(mel)
        self.passes.append(len(outputs.step_scores))
        return self.alter(outputs)


@pytest.fixture
def captioner(tmp_path):
    loaded = Captioner.load(write_stand_in(tmp_path / "model").folder, backend="cpu")
    return Captioner(loaded.model, Watched(loaded.backend))


def scenes(*plan):
    return np.concatenate([tone(label, seconds) for label, seconds in plan])


def texts(captions):
    return [caption.text for caption in captions]


def test_a_caption_has_every_field(captioner, tmp_path):
    path = write_wav(tmp_path / "a.wav", tone("dog_barking", 10))
    sounds, alerts = (Sound("dog_barking", 1.0),), ("dog_barking",)
    expected = Caption(str(path), 0.0, 10.0, "a dog barks", 1.0, -13.5, sounds, alerts)
    assert captioner.caption(path) == [expected]
    assert captioner.caption(tone("dog_barking", 10, 48_000), 48_000) == [
        replace(expected, file=None)
    ]


def test_a_sample_rate_goes_with_samples_only(captioner):
    for source, rate in [(tone("rain", 1), None), ("a.wav", 16_000)]:
        with pytest.raises(EdgeAacError, match="sample_rate"):
            captioner.caption(source, rate)


def test_it_needs_a_worker(captioner):
    with pytest.raises(EdgeAacError, match="workers must be at least 1"):
        next(captioner.iter_captions(tone("rain", 20), 16_000, workers=0))


@pytest.mark.parametrize("seconds", [1 / 16_000, 0.3, 15])
def test_a_whole_clip_is_exactly_one_pass(captioner, seconds):
    samples = scenes(("rain", seconds / 2), ("siren", seconds / 2)) if seconds > 0.1 else [0.5, 0]
    assert len(captioner.caption(samples, 16_000, whole=True)) == 1
    assert len(captioner.backend.passes) == 1


@pytest.mark.parametrize(
    ("change", "rate"),
    [
        (lambda x: x / 10, 16_000),
        (lambda x: x / 10 + 0.5, 16_000),
        (lambda x: np.stack([0 * x, x]), 16_000),
        (lambda x: np.stack([x, -x]), 16_000),
        (lambda x: x[::2], 8_000),
    ],
)
def test_the_same_sound_survives_level_offset_channels_and_bandwidth(captioner, change, rate):
    assert texts(captioner.caption(change(tone("siren", 4)), rate)) == ["a siren wails"]


@pytest.mark.parametrize(("amplitude", "offset"), [(0, 0), (0, 0.4), (1e-4, 0), (1e-4, 0.4)])
def test_silence_says_nothing_without_running_the_network(captioner, amplitude, offset):
    samples = tone("siren", 40, amplitude=amplitude) + np.float32(offset)
    for whole in (False, True):
        [caption] = captioner.caption(samples, 16_000, whole)
        assert (caption.text, caption.sounds, caption.alerts, caption.end) == ("", (), (), 40)
        assert caption.level_db == pytest.approx(level_db(samples), abs=0.1)
    assert not captioner.backend.passes


def test_one_faint_sound_in_a_long_silence_reaches_the_network(captioner):
    samples = scenes((None, 7), ("siren", 0.16), (None, 7)) / 200
    assert level_db(samples) < -75
    captioner.caption(samples, 16_000, whole=True)
    assert captioner.backend.passes


def test_an_empty_text_lists_its_alerts_and_no_other_sound(captioner):
    captioner.backend.alter = lambda out: replace(out, clip_scores=out.clip_scores.clip(0.3))
    [caption] = captioner.caption(tone("smoke_alarm", 3), 16_000)
    assert (caption.text, caption.alerts) == ("", ("smoke_alarm",))
    assert [sound.label for sound in caption.sounds] == ["smoke_alarm"]


def test_confidence_is_the_mean_score_of_the_named_sounds(captioner):
    scores = np.array([0.4, 0.2, 0.8, 0.0, 0.0], np.float32)
    captioner.backend.alter = lambda outputs: replace(outputs, clip_scores=scores)
    [caption] = captioner.caption(tone("engine", 3) + tone("rain", 3), 16_000)
    assert (caption.text, caption.confidence) == ("an engine runs and rain falls", 0.6)
    assert [sound.label for sound in caption.sounds] == ["rain", "engine", "dog_barking"]


@pytest.mark.parametrize(
    "samples",
    [
        scenes(("dog_barking", 1), (None, 4)),
        scenes(*[("dog_barking", 0.5), (None, 2)] * 5, ("dog_barking", 0.5)),
        tone("rain", 12) + scenes((None, 6), ("siren", 6)),
    ],
    ids=["padded", "with pauses", "joined by another sound"],
)
def test_a_short_clip_of_one_scene_is_one_caption_and_one_pass(captioner, samples):
    assert len(captioner.caption(samples, 16_000)) == len(captioner.backend.passes) == 1


def test_a_steady_sound_is_one_caption_at_the_cost_of_plain_windows(captioner):
    samples = scenes(*[("dog_barking", 1), (None, 1.5)] * 40, ("dog_barking", 1))
    assert texts(captioner.caption(samples, 16_000)) == ["a dog barks"]
    assert sum(captioner.backend.passes) < 1.1 * len(samples) / 2_560


@pytest.mark.parametrize("seed", range(20))
def test_segments_follow_the_sounds(captioner, seed):
    random = np.random.default_rng(seed)
    labels = random.permutation([*PHRASES, None])[: random.integers(2, 6)]
    lengths = random.integers(175, random.choice([250, 1_200]), len(labels)) / 50
    captions = captioner.caption(scenes(*zip(labels, lengths, strict=True)), 16_000)
    assert texts(captions) == [PHRASES.get(label, "") for label in labels]
    assert [caption.end for caption in captions] == pytest.approx(lengths.cumsum(), abs=0.05)


@pytest.mark.parametrize("seed", range(20))
def test_segments_tile_any_recording_and_lose_no_alert(captioner, seed):
    random = np.random.default_rng(seed)
    labels = random.choice([*PHRASES, "smoke_alarm", None], random.integers(1, 20))
    samples = scenes(*((label, 0.4 + random.exponential(3)) for label in labels))
    captions = captioner.caption(samples, 16_000)
    assert captions[0].start == 0
    assert 0 <= len(samples) / 16_000 - captions[-1].end < 0.001
    assert all(a.start < a.end == b.start < b.end for a, b in pairwise(captions))
    assert all((a.text, a.alerts) != (b.text, b.alerts) for a, b in pairwise(captions))
    alerts = {alert for caption in captions for alert in caption.alerts}
    assert alerts == set(labels) & set(captioner.model.info.thresholds)
    assert list(captioner.iter_captions(samples, 16_000, workers=3)) == captions


def test_a_sound_over_a_steady_background_gets_its_own_times(captioner):
    samples = tone("rain", 50) + scenes((None, 21), ("smoke_alarm", 4), (None, 25))
    captions = captioner.caption(samples, 16_000)
    assert [caption.alerts for caption in captions] == [(), ("smoke_alarm",), ()]
    assert (captions[1].start, captions[1].end) == pytest.approx((21, 25), abs=0.1)


def test_an_alert_that_only_the_whole_window_shows_survives_its_split(captioner):
    def deaf_to_short_sirens(outputs):
        short = len(outputs.step_scores) < 50
        return replace(outputs, clip_scores=outputs.clip_scores * [1, 1, 1, 1 - short, 1])

    captioner.backend.alter = deaf_to_short_sirens
    captions = captioner.caption(scenes(("rain", 5), ("siren", 5)), 16_000)
    assert [caption.alerts for caption in captions] == [(), ("siren",)]


def test_one_caption_for_a_long_file_names_its_main_sounds_and_keeps_every_alert(captioner):
    samples = scenes(("engine", 40), ("dog_barking", 2), (None, 20), ("rain", 30), ("siren", 20))
    [caption] = captioner.caption(samples, 16_000, whole=True)
    assert caption.text == "an engine runs and rain falls and a siren wails"
    assert set(caption.alerts) == {"dog_barking", "siren"}
    assert (caption.start, caption.end) == (0, 112)
    assert caption.level_db == pytest.approx(level_db(samples), abs=0.1)


@pytest.mark.parametrize(("whole", "workers"), [(False, 1), (True, 1), (True, 2)])
def test_memory_does_not_grow_with_length(captioner, whole, workers):
    samples = np.tile(scenes(("rain", 17), ("siren", 8), ("engine", 5)), 40)
    tracemalloc.start()
    try:
        assert sum(1 for _ in captioner.iter_captions(samples, 16_000, whole, workers))
        assert tracemalloc.get_traced_memory()[1] < samples.nbytes / 3
    finally:
        tracemalloc.stop()


def test_a_truncated_file_is_captioned_as_far_as_it_goes_and_then_raises(captioner, tmp_path):
    path = write_wav(tmp_path / "a.wav", tone("rain", 20), claimed_bytes=10**8)
    captions = captioner.iter_captions(path)
    assert next(captions).end == 20
    with pytest.raises(EdgeAacError, match="truncated"):
        next(captions)
    with pytest.raises(EdgeAacError, match="truncated"):
        captioner.caption(path, whole=True)


def test_threads_may_share_a_captioner(captioner):
    clips = [tone(label, seconds, 22_050) for label in PHRASES for seconds in (1, 4, 9, 20)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda clip: captioner.caption(clip, 22_050), clips))
    assert together == [captioner.caption(clip, 22_050) for clip in clips]
