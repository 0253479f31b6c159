"""Folders and tables that could be misread without a word."""

import pytest

from edge_aac.distill.sounds import load_sounds, own_name, sound_name
from edge_aac.errors import EdgeAacError
from tests.distill.sources.made import read, record, table


def sounds(corpus):
    return {clip.path.stem: clip.sound.name for clip in corpus.recordings}


def splits(corpus):
    return {clip.path.stem: clip.split for clip in [*corpus.recordings, *corpus.clips]}


def test_a_class_is_a_bundled_sound_only_if_it_names_it(tmp_path, capsys):
    new = ["bearing growl", "jet pump", "hair dryer", "fan rattle", "cough wet", "cough dry"]
    bundled = {"fan": "fan", "Crying-Baby": "baby_crying", "SmokeAlarm": "smoke_alarm"}
    record(tmp_path, *(f"{name}/{name}.wav" for name in [*new, *bundled]))
    assert sounds(read(tmp_path, tmp_path)) == {n: n.replace(" ", "_") for n in new} | bundled
    assert "hair_dryer (apart from the bundled vacuum_cleaner)" in capsys.readouterr().err
    assert sounds(read(tmp_path, tmp_path, new_sounds=False))["hair dryer"] == "vacuum_cleaner"


def test_a_sounds_own_name_always_means_it():
    assert all(own_name([name]) == sound_name([name]) == name for name in load_sounds())


def test_a_model_is_judged_on_a_new_sound_only_if_it_was_taught_it():
    assert sound_name(["hair dryer"], {*load_sounds(), "hair_dryer"}) == "hair_dryer"
    assert sound_name(["hair dryer"], load_sounds()) == "vacuum_cleaner"


def test_a_new_sound_is_not_lost_to_a_second_label(tmp_path, capsys):
    record(tmp_path, "a.wav", "b.wav")
    table(tmp_path / "t.csv", "file,labels", "a,lathe;fan", "b,dog;outdoors")
    assert sounds(read(tmp_path, tmp_path)) == {"a": "lathe", "b": "dog_barking"}
    assert "2 clips with several labels, taken as one sound (a as lathe" in capsys.readouterr().err


def test_litter_and_unlabelled_audio_make_no_class(tmp_path):
    record(tmp_path, "stray.wav", "set 1/dog/a.wav", "set 1/rain/b.wav", "unlabelled/monday/c.wav")
    record(tmp_path, "$RECYCLE.BIN/S-1-5/$R1.wav", "set 1/dog/@eaDir/d.wav")
    for name in ["__MACOSX/set 1/dog/._a.wav", "set 1/.DS_Store", "set 1/dog/Thumbs.db"]:
        table(tmp_path / name, "litter")
    table(tmp_path / "$RECYCLE.BIN/S-1-5/$R2.csv", "file,caption", "stray.wav,deleted")
    corpus = read(tmp_path, tmp_path)
    assert sounds(corpus) == {"a": "dog_barking", "b": "rain"}
    assert sorted(clip.path.stem for clip in corpus.clips) == ["c", "stray"]


def test_two_levels_of_classes_are_not_merged(tmp_path):
    record(tmp_path, "pump/normal/a.wav", "pump/worn/b.wav", "valve/normal/c.wav")
    with pytest.raises(EdgeAacError, match="could be pump, or its folders normal and worn"):
        read(tmp_path, tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        ["train_set/dog/a.wav", "Test Set/dog/b.wav"],
        ["audio_train/dog/a.wav", "test-data/dog/b.wav", "unlabelled/c.wav"],
        ["train/dog/a.wav", "unlabelled/c.wav"],
    ],
)
def test_a_split_folder_is_no_class(tmp_path, files):
    record(tmp_path, *files)
    corpus = read(tmp_path, tmp_path)
    assert set(sounds(corpus).values()) == {"dog_barking"}
    assert splits(corpus).get("b", "test") == "test"


TESTS = [f"t{n}" for n in range(8)]


@pytest.mark.parametrize(
    ("folder", "header", "train", "test"),
    [
        ("test", "file,label", "a,dog", "{},dog"),
        ("test", "file,label", "audio/a.wav,dog", "test/{}.wav,dog"),
        ("test", "file,label,split", "a,dog,train", "{},dog,"),
        ("audio", "file,label,Set", "a,dog,Train", "{},dog,Test"),
        ("audio", "file,partition", "a,", "{},test"),
    ],
)
def test_test_audio_never_trains_however_it_is_marked(tmp_path, folder, header, train, test):
    record(tmp_path, "audio/a.wav", *(f"{folder}/{name}.wav" for name in TESTS))
    table(tmp_path / "sheet.csv", header, train, *map(test.format, TESTS))
    assert splits(read(tmp_path, tmp_path)) == {"a": "train", **dict.fromkeys(TESTS, "test")}


def test_tables_named_dev_and_test_never_train(tmp_path):
    record(tmp_path, "one/a.wav", "one/b.wav", "two/c.wav")
    for name, clip in {"one/train": "a", "one/dev": "b", "two/test": "c"}.items():
        table(tmp_path / f"{name}.csv", "file,text", f"{clip},hail")
    corpus = read(tmp_path, tmp_path / "one", tmp_path / "two/test.csv")
    assert splits(corpus) == {"a": "train", "b": "val", "c": "test"}


def test_a_source_is_the_same_in_any_case(tmp_path):
    record(tmp_path, "a.wav", "b.wav")
    table(tmp_path / "t.csv", "file,split,source", "a,train,Monday", "b,test,monday")
    with pytest.raises(EdgeAacError, match="row 3: monday is in both train and test"):
        read(tmp_path, tmp_path)


@pytest.mark.parametrize("blank", ["", "N/A"])
def test_a_blank_label_is_neither_bare_audio_nor_a_sound(tmp_path, blank):
    record(tmp_path, "a.wav", "b.wav")
    table(tmp_path / "t.csv", "file,label", "a.wav,pump", f"b.wav,{blank}")
    with pytest.raises(EdgeAacError, match=r"row 3: 'b\.wav' has no label"):
        read(tmp_path, tmp_path)


def test_a_table_in_a_subfolder_is_not_passed_over(tmp_path):
    record(tmp_path, "deep/mine-main/data/train/a.wav", "urban/audio/fold1/b.wav")
    table(tmp_path / "deep/mine-main/data/train/metadata.csv", "file_name,caption", "a.wav,hail")
    assert [clip.captions for clip in read(tmp_path, tmp_path / "deep").clips] == [("hail",)]
    table(tmp_path / "urban/metadata/urban.csv", "slice,class", "b.wav,siren")
    with pytest.raises(EdgeAacError, match=r"urban\.csv: found no header row with file_name"):
        read(tmp_path, tmp_path / "urban")


def test_sources_of_one_name_stay_apart(tmp_path):
    record(tmp_path, "one/data/a.wav", "two/data/b.wav")
    clips = read(tmp_path, tmp_path / "one/data", f"{tmp_path / 'two/data'}=3").clips
    assert [(clip.source, clip.weight) for clip in clips] == [("data", 1), ("data-2", 3)]


def test_a_licence_needs_no_version_and_may_have_its_long_name(tmp_path, capsys):
    licences = ["CC BY-NC 3.0", "Attribution NonCommercial 4.0", "Creative Commons 0", "CC-BY 4.0"]
    record(tmp_path, *(f"{n}.wav" for n in range(4)))
    table(tmp_path / "t.csv", "file,licence", *(f"{n},{text}" for n, text in enumerate(licences)))
    assert splits(read(tmp_path, tmp_path, exclude_licences=["CC BY-NC"])).keys() == {"2", "3"}
    said = capsys.readouterr().err
    assert "licences kept: cc by 4.0, cc0" in said and "their licence (0 and others)" in said
