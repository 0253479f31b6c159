from collections import defaultdict

import numpy as np
import pytest

from edge_aac.distill.corpus import Clip
from edge_aac.distill.decks import clip_deck, mixture_deck
from edge_aac.distill.mixer import Mixer
from edge_aac.frontend import count_steps
from edge_aac.windows import MAX_WINDOW

pytestmark = pytest.mark.usefixtures("small_shards")


def made_clip(folder, number, length, captions):
    path = folder / f"{number}.f16"
    np.random.default_rng(number).normal(0.1, 0.1, length).astype(np.float16).tofile(path)
    return Clip(path, path.name, "train", captions, 2.0, "mine", length, path)


@pytest.mark.parametrize("seed", range(3))
def test_every_sample_is_dealt_once_with_its_own_captions(tmp_path, seed):
    rng = np.random.default_rng(seed)
    lengths = [800, MAX_WINDOW, MAX_WINDOW + 1, *[9_000] * 20, *rng.integers(800, 600_000, 8)]
    clips = [
        made_clip(tmp_path, n, int(length), tuple(f"Clip {n}, {k}." for k in range(1 + n % 3)))
        for n, length in enumerate(lengths)
    ]
    deck, spans = clip_deck("mine", clips), defaultdict(list)
    for index, windows in enumerate(deck.windows):
        audio, columns = deck.deal(index)
        assert 0 < len(audio) <= 8 and len({len(samples) for samples in audio}) == 1
        assert len(audio[0]) <= MAX_WINDOW
        for window, samples, texts in zip(windows, audio, columns["captions"], strict=True):
            take = window.clip.samples(window.start, window.stop)
            assert np.allclose(samples[: len(take)], take - take.mean())
            assert not samples[len(take) :].any()
            number = clips.index(window.clip)
            assert set(texts) == {f"clip {number} {k}" for k in range(1 + number % 3)}
            spans[window.clip].append((window.start, window.stop))
    for clip in clips:
        starts, stops = zip(*sorted(spans[clip]), strict=True)
        assert (*starts, clip.length) == (0, *stops)
        assert len(starts) == -(-clip.length // MAX_WINDOW)
    assert deck.count == len(deck.windows)
    assert deck.weight == 2 * sum(map(len, spans.values()))
    assert clip_deck("mine", clips).windows == deck.windows


def test_the_key_follows_the_audio_and_the_captions(tmp_path):
    cases = [(0, ("hail",)), (0, ("rain",)), (1, ("hail",)), (0, ())]
    decks = [clip_deck("mine", [made_clip(tmp_path, n, 900, texts)]) for n, texts in cases]
    assert len({deck.key for deck in decks}) == len(cases)
    assert [deck.has_captions for deck in decks] == [True, True, True, False]


def test_a_shard_of_mixtures_has_one_length_and_their_sounds():
    deck = mixture_deck(Mixer([], "train"), "key", 49, 1.0)
    assert (deck.count, deck.cut(9).count, deck.cut(999).count) == (7, 2, 7)
    for index in (2, 6):
        audio, columns = deck.deal(index)
        assert {count_steps(len(samples)) for samples in audio} == {columns["active"].shape[2]}
        is_heard = columns["active"].any(axis=(1, 2)).tolist()
        assert is_heard == [bool(text) for (text,) in columns["captions"]]
