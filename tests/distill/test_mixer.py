import numpy as np
import pytest

from edge_aac.distill.mixer import Mixer
from edge_aac.distill.signals import band, filtered
from edge_aac.distill.sounds import load_sounds
from edge_aac.distill.synthesis import SYNTHESISERS, Dials
from edge_aac.distill.tokenizer import Encoder, Splitter, build_vocabulary
from edge_aac.distill.wording import Event, Glossary, describe, known_phrases
from edge_aac.frontend import SAMPLE_RATE, STEP_SECONDS, level_db


@pytest.fixture(scope="module")
def mixtures():
    mixer = Mixer([], "train", seed=5)
    return [mixer.mix(index) for index in range(200)]


def event(name, start, end, **details):
    return Event(load_sounds()[name], start, end, **details)


def test_an_index_always_gives_the_same_mixture(mixtures):
    again = Mixer([], "train", seed=5).mix(7)
    assert np.array_equal(again.samples, mixtures[7].samples)
    assert again.caption == mixtures[7].caption
    assert len(Mixer([], "test", seed=5).mix(7).samples) != len(again.samples)


def test_mixtures_are_valid_audio_with_their_times_inside(mixtures):
    for mixture in mixtures:
        seconds = len(mixture.samples) / SAMPLE_RATE
        assert 1 <= seconds <= 15
        assert mixture.samples.dtype == np.float32
        assert np.abs(mixture.samples).max() <= 1
        for found, active in zip(mixture.events, mixture.active, strict=True):
            assert 0 <= found.start < found.end <= seconds
            steps = np.flatnonzero(active) * STEP_SECONDS
            assert steps[0] == pytest.approx(found.start, abs=STEP_SECONDS)
            assert steps[-1] == pytest.approx(found.end, abs=STEP_SECONDS + 1e-6)


def test_only_silence_and_faint_noise_have_no_caption(mixtures):
    empty = [mixture for mixture in mixtures if not mixture.caption]
    assert empty
    assert all(level_db(mixture.samples) < -44 and not mixture.events for mixture in empty)


def test_captions_name_each_sound_once_and_their_order_is_true(mixtures):
    phrases, sequences = known_phrases(load_sounds()), 0
    split_caption = Splitter(phrases)
    for mixture in mixtures:
        events = {found.sound.name: found for found in mixture.events}
        over, named = [], []
        for piece in split_caption(mixture.caption):
            if piece in ("followed by", "and then"):
                over, sequences = list(named), sequences + 1
            elif sound := phrases.get(piece):
                found = events.pop(sound.name)
                named.append(found)
                assert found.background or all(old.end <= found.start + 0.25 for old in over)
        assert not events
    assert sequences > 20


def test_captions_survive_the_lexicon(mixtures):
    captions = [mixture.caption for mixture in mixtures]
    lexicon = build_vocabulary(captions, Glossary.of(load_sounds(), ()).phrases).lexicon
    assert [lexicon.text(tuple(tokens)) for tokens in Encoder(lexicon)(captions)] == captions


@pytest.mark.parametrize(
    ("events", "caption"),
    [
        ([event("cat_meowing", 0, 5, bursts=4)], "a cat meows several times"),
        (
            [event("man_speaking", 3, 5), event("dog_barking", 0, 2)],
            "a dog is barking followed by a man speaking",
        ),
        (
            [event("dog_barking", 0, 4), event("man_speaking", 3, 5)],
            "a man speaks and a dog is barking",
        ),
        (
            [event("cat_meowing", 1, 2), event("wind", 0, 5, level_db=-15, background=True)],
            "a cat meows with wind blowing in the background",
        ),
    ],
)
def test_wording(events, caption):
    assert describe(events) == caption


@pytest.mark.parametrize("name", SYNTHESISERS)
def test_every_synthesiser_fits_its_time_and_is_heard(name):
    for seed, length in enumerate([4_000, 16_000, 50_001, 100_000]):
        samples = SYNTHESISERS[name](np.random.default_rng(seed), length)
        assert 0 < len(samples) <= length
        assert len(samples) == length or load_sounds()[name].kind != "steady"
        assert np.isfinite(samples).all()
        assert samples.std() > 1e-3


def test_held_out_synthesis_takes_settings_that_training_never_does():
    rng = np.random.default_rng(0)
    taught, held_out = (Dials(rng, is_held).uniform(10, 20, 2_000) for is_held in (False, True))
    assert 10 <= held_out.min() < taught.min() < 11
    assert 19 < taught.max() < held_out.max() <= 20
    assert not ((taught.min() <= held_out) & (held_out <= taught.max())).any()


def test_a_carbon_monoxide_alarm_gives_four_pulses():
    samples = SYNTHESISERS["co_alarm"](np.random.default_rng(0), 4 * SAMPLE_RATE)
    on = np.abs(samples).reshape(-1, 160).max(axis=1) > 0.1
    assert np.count_nonzero(np.diff(on, prepend=False) & on) == 4


def test_filtering_in_blocks_equals_convolution():
    rng = np.random.default_rng(0)
    samples, impulse = (rng.standard_normal(size, np.float32) for size in (50_000, 300))
    result = filtered(samples, np.ones_like(band(20, 8_000, 1)), impulse)
    np.testing.assert_allclose(result, np.convolve(samples, impulse)[:50_000], atol=1e-3)
