import numpy as np
import pytest

from edge_aac import Captioner
from edge_aac.distill.mixer import Mixer
from edge_aac.distill.sounds import sound_for
from edge_aac.model import Model, bundled_models
from edge_aac.tables import read_rows


@pytest.fixture(scope="module")
def base():
    return Captioner.load("base", backend="cpu")


def test_sizes_and_licence():
    assert {"base", "base-fp16", "base-fp32", "nano"} <= set(bundled_models())
    assert Model.open("base").info.parameters <= 3_500_000
    assert Model.open("nano").info.parameters <= 1_300_000
    assert {Model.open(name).info.licence for name in bundled_models()} == {"CC-BY-NC-SA-4.0"}


@pytest.mark.parametrize("name", bundled_models())
def test_every_level_names_the_sounds_of_new_mixtures(name):
    # A new seed, but not the test split, which synthesises with extreme settings.
    captioner, mixer = Captioner.load(name, backend="cpu"), Mixer([], "train", seed=11)
    mixtures = [mixer.mix(index) for index in range(120)]
    single = [mixture for mixture in mixtures if len(mixture.events) == 1]
    texts = [captioner.caption(one.samples, 16_000, whole=True)[0].text for one in single]
    named = [
        any(clause in text for clause, _ in mixture.events[0].sound.phrasings)
        for mixture, text in zip(single, texts, strict=True)
    ]
    assert np.mean(named) >= 0.7


@pytest.mark.parametrize("seconds", [0.3, 1, 10, 40])
@pytest.mark.parametrize("level", [0, 0.0003, 0.001])
def test_says_nothing_on_silence_or_faint_noise(base, seconds, level):
    samples = np.random.default_rng(0).normal(0, level, int(seconds * 16_000))
    assert [(c.text, c.alerts) for c in base.caption(samples, 16_000) if c.text or c.alerts] == []


def test_names_three_quarters_of_the_dogs_sirens_and_babies_in_the_esc50_test_fold(base, shared):
    rows = read_rows(shared / "sounds" / "labels.csv", ["file_name", "labels", "split", "dataset"])
    named = []
    for row in rows:
        is_test_fold = (row["dataset"], row["split"]) == ("esc50", "test")
        if is_test_fold and row["labels"] in ("dog", "siren", "crying baby"):
            (caption,) = base.caption(shared / "sounds" / row["file_name"], whole=True)
            phrasings = sound_for([row["labels"]]).phrasings
            named.append(any(phrase in caption.text for pair in phrasings for phrase in pair))
    assert len(named) == 24
    assert sum(named) >= 18
