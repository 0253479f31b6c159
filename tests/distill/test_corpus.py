import wave

import numpy as np
import pytest

from edge_aac.distill.corpus import read_corpus
from edge_aac.distill.mixer import Mixer
from edge_aac.errors import EdgeAacError

ROWS = ["dog.wav,dog bark,train,a,CC0", "cat.wav,cat,val,b,CC0", "cow.wav,cow,test,c,CC0"]


def corpus(folder, rows, exclude=()):
    for index, name in enumerate(["dog", "cat", "cow", "hen"]):
        tone = np.pad(8_000 * np.sin(np.arange(16_000) * (0.2 + index / 10)), 8_000)
        with wave.open(str(folder / f"{name}.wav"), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes(tone.astype("<i2").tobytes())
    (folder / "labels.csv").write_text("\n".join(["file_name,labels,split,source,licence", *rows]))
    return read_corpus([str(folder)], folder / "cache", exclude, new_sounds=False).recordings


def test_mixtures_use_their_own_split_only(tmp_path):
    recordings = corpus(tmp_path, ROWS)
    animals = {"train": "dog_barking", "val": "cat_meowing", "test": "cow_mooing"}
    for split, animal in animals.items():
        mixer = Mixer(recordings, split)
        heard = {event.sound.name for index in range(80) for event in mixer.mix(index, 4).events}
        assert heard & set(animals.values()) == {animal}


def test_padding_silence_is_trimmed(tmp_path):
    assert len(corpus(tmp_path, ROWS)[0].samples()) == pytest.approx(16_000, abs=5)


def test_excluded_licences_and_unknown_labels_are_left_out(tmp_path):
    rows = [ROWS[0], "cat.wav,cat,train,b,CC BY-SA 3.0", "hen.wav,theremin,train,d,CC0"]
    assert [clip.path.name for clip in corpus(tmp_path, rows, ["CC BY-SA*"])] == ["dog.wav"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("hen.wav,hen,test,a,CC0", "row 5: a is in both train and test"),
        ("hen.wav,hen,dev,d,CC0", "row 5: split is 'dev'"),
        ("owl.wav,owl,train,d,CC0", "row 5: .*owl.wav does not exist"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    with pytest.raises(EdgeAacError, match=cause):
        corpus(tmp_path, [*ROWS, row])
