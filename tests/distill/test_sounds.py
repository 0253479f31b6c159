from collections import Counter

import pytest

from edge_aac.distill.sounds import load_sounds, sound_for
from edge_aac.distill.tokenizer import Splitter
from edge_aac.tables import read_rows

ALERTS = (
    "smoke_alarm co_alarm siren car_horn glass_breaking gunshot baby_crying knock doorbell"
    " phone_ringing alarm_clock appliance_beep dog_barking water_running"
)


def test_has_120_sounds_and_every_alert():
    sounds = load_sounds()
    assert len(sounds) >= 120
    assert {name for name, sound in sounds.items() if sound.alert} == set(ALERTS.split())


def test_each_phrase_and_label_means_one_sound():
    sounds = load_sounds().values()
    phrases = Counter(p for s in sounds for p in {text for pair in s.phrasings for text in pair})
    labels = Counter(label for sound in sounds for label in sound.labels)
    assert [text for text, count in phrases.items() if count > 1] == []
    assert [text for text, count in labels.items() if count > 1] == []
    assert all(len(sound.phrasings) >= 2 for sound in sounds)
    split = Splitter(phrases)
    assert all(split(phrase) == [phrase] for phrase in phrases)


@pytest.mark.parametrize(
    ("labels", "name"),
    [
        (["Dog Bark "], "dog_barking"),
        (["bird", "rock dove"], "pigeon_cooing"),
        (["speech", "female speech"], "woman_speaking"),
        (["rifle", "gun", "fire"], "gunshot"),
        (["footstep water"], "water_splashing"),
        (["footstep snow"], "footsteps"),
        (["co_alarm"], "co_alarm"),
    ],
)
def test_labels_map_to_their_most_specific_sound(labels, name):
    assert sound_for(labels).name == name


def test_unknown_labels_map_to_nothing():
    assert sound_for(["theremin", ""]) is None


def test_esc50_keeps_its_fifty_classes(shared):
    rows = read_rows(shared / "sounds" / "labels.csv", ["labels", "dataset"])
    classes = {row["labels"] for row in rows if row["dataset"] == "esc50"}
    assert len({sound_for([label]).name for label in classes}) == len(classes) == 50
