import json
import shutil

import numpy as np
import pytest

from edge_aac.audio import read_audio
from edge_aac.distill.sounds import load_sounds
from edge_aac.distill.sources import checksums, decoding
from edge_aac.errors import EdgeAacError
from tests.distill.sources.made import read, record, table
from tests.media import write_wav

CAPTIONS = {"a.wav": ("hail taps", "ice falls"), "b.wav": ("a lathe turns",)}


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        (
            "captions.csv",
            [
                "file_name,caption_1,caption_2",
                "audio/a.wav,hail taps,ice falls",
                "audio/b.wav,a lathe turns",
            ],
        ),
        (
            "My test.CSV",
            [
                "Audio",
                "",
                "Description;File",
                "hail taps;a.wav",
                "a lathe turns;B.WAV",
                "ice falls;a",
            ],
        ),
        (
            "notes.tsv",
            [
                "path\tcaptions",
                "audio\\a.wav\t['hail taps', 'ice falls']",
                "./b.wav\ta lathe turns",
            ],
        ),
        (
            "meta/list.csv",
            ["fname,text", "a.wav,hail taps", "a.wav,ice falls", "b.wav,a lathe turns"],
        ),
        (
            "metadata.jsonl",
            [json.dumps({"file_name": name, "caption": texts}) for name, texts in CAPTIONS.items()],
        ),
    ],
)
@pytest.mark.parametrize("names_the_table", [False, True])
def test_a_table_of_captions_in_any_usual_form(tmp_path, name, lines, names_the_table):
    record(tmp_path / "audio", *CAPTIONS)
    path = table(tmp_path / name, *lines)
    clips = read(tmp_path, path if names_the_table else tmp_path).clips
    assert {clip.path.name: clip.captions for clip in clips} == CAPTIONS


@pytest.mark.parametrize(
    ("name", "file"),
    [("{}/metadata.csv", "{}.wav"), ("{}.csv", "{0}/{0}.wav"), ("metadata.csv", "{0}/{0}.wav")],
)
def test_splits_come_from_the_names_of_folders_or_tables(tmp_path, name, file):
    splits = {"train": "train", "validation": "val", "test": "test"}
    for word in splits:
        record(tmp_path / word, f"{word}.wav")
        with (tmp_path / name.format(word)).open("a") as out:
            out.write(f"file_name,text\n{file.format(word)},hail taps\n")
    assert {clip.path.stem: clip.split for clip in read(tmp_path, tmp_path).clips} == splits


def test_class_folders_give_new_sounds_after_the_bundled_ones(tmp_path, capsys):
    folders = ["Lathe-Chatter", "dog", "train", "Bücher"]
    record(tmp_path / "unpacked", *(f"{name}/{n}.wav" for name in folders for n in range(3)))
    corpus, bundled = read(tmp_path, tmp_path), load_sounds()
    assert list(corpus.sounds) == [*bundled, "bücher", "lathe_chatter"] and not corpus.clips
    assert [sound.index for sound in corpus.sounds.values()] == list(range(len(bundled) + 2))
    new = corpus.sounds["lathe_chatter"]
    assert not new.alert and new.phrasings[0][0] == "lathe chatter can be heard"
    assert len({(clip.sound.name, clip.split) for clip in corpus.recordings}) == 4 * 3
    assert "taken as bundled sounds: dog as dog_barking" in capsys.readouterr().err

    assert read(tmp_path, tmp_path, new_sounds=False).sounds == bundled
    assert "6 clips left out: their labels are not among" in capsys.readouterr().err


def test_bare_audio_keeps_its_level_and_silences_and_is_read_in_parts(tmp_path):
    (tmp_path / "audio/2025-03-01").mkdir(parents=True)
    samples = np.pad(np.random.default_rng(0).normal(0, 0.01, 300_000), 20_000)
    path = write_wav(tmp_path / "audio/2025-03-01/yard.wav", samples)
    (clip,) = read(tmp_path, tmp_path).clips
    assert (clip.captions, clip.length, clip.split) == ((), 340_000, "train")
    np.testing.assert_allclose(clip.samples(), read_audio(path), atol=5e-5)
    for start, stop in [(0, 10), (250_000, 270_000), (339_990, 400_000), (400_000, None)]:
        np.testing.assert_array_equal(clip.samples(start, stop), clip.samples()[start:stop])


def test_sources_keep_their_weights_and_a_clip_may_have_both_kinds(tmp_path):
    record(tmp_path, "a=2/one.wav", "b/two.wav")
    table(tmp_path / "b/mine.csv", "file,Category,caption", "two.wav,rain,drops fall")
    corpus = read(tmp_path, tmp_path / "a=2", f"{tmp_path / 'b'}=3")
    assert [(clip.source, clip.weight) for clip in corpus.clips] == [("a=2", 1), ("b", 3)]
    assert [(clip.sound.name, clip.weight) for clip in corpus.recordings] == [("rain", 3)]
    for weight in ["0", "-1", "nan", "inf", "heavy"]:
        with pytest.raises(EdgeAacError, match="weight must be a number above 0"):
            read(tmp_path, f"{tmp_path / 'b'}={weight}")


def test_licences_match_however_they_are_spelt(tmp_path):
    licences = ["CC BY-NC 3.0", "cc-by-nc-4.0", "http://creativecommons.org/licenses/by-nc/3.0/"]
    licences += ["https://creativecommons.org/publicdomain/zero/1.0/", "CC BY 4.0", ""]
    record(tmp_path, *(f"{n}.wav" for n in range(6)))
    rows = [f"{n}.wav,train,{licence}" for n, licence in enumerate(licences)]
    table(tmp_path / "list.csv", "file,split,License", *rows)

    def kept(**options):
        return "".join(clip.path.stem for clip in read(tmp_path, tmp_path, **options).clips)

    assert kept(exclude_licences=["CC BY-NC*"]) == "345"
    assert kept(only_licences=["CC0*", "cc by ?.?"]) == "34"


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"one.csv": "file,caption", "two.csv": "file,label"}, r"2 tables .*one\.csv, two\.csv"),
        ({"mine.xlsx": "PK"}, r"mine\.xlsx: .* save it as CSV"),
        ({"mine.csv": "title,caption\na.wav,hail"}, "no header row with file_name"),
        ({"mine.csv": "file,what I hear\na.wav,hail"}, "no column is named caption.*what_i_hear"),
        ({"mine.csv": "file,caption\na.wav,café"}, "row 2: not UTF-8"),
        ({"mine.csv": "file,caption\ntwin.wav,hail"}, "row 2: twin.wav could be .* or "),
        ({"mine.csv": "file,label\na.wav,7"}, "row 2: the label '7' has no word"),
        ({"mine.csv": "file,start,text\na.wav,0,hail\na.wav,9,rain"}, "row 3: a second timed"),
        ({"mine.jsonl": '{"file": "a.wav", "text": "hail"}\n{"file": '}, "row 2: not a JSON"),
        ({"old/mine.csv": "file,caption\na.wav,hail"}, "lists only a few"),
    ],
)
def test_a_doubtful_folder_is_refused(tmp_path, tables, message):
    record(tmp_path, "a.wav", "x/twin.wav", "y/twin.wav")
    for name, text in tables.items():
        table(tmp_path / name, text, encoding="latin-1")
    with pytest.raises(EdgeAacError, match=message):
        read(tmp_path, tmp_path)


def test_a_workbook_and_other_tables_beside_the_table_are_no_obstacle(tmp_path, capsys):
    record(tmp_path, "a.wav", "forgotten.wav")
    for name, text in {
        "m.xlsx": "PK",
        "costs.csv": "item,price",
        "m.csv": "file,text\na,hail",
    }.items():
        table(tmp_path / name, text)
    assert [clip.captions for clip in read(tmp_path, tmp_path).clips] == [("hail",)]
    assert "1 clip left out: not in the table" in capsys.readouterr().err


def test_every_problem_is_reported_at_once(tmp_path):
    record(tmp_path, "one/a.wav", "one/b.wav", "one/c.wav", "one/d.wav", "two/e.wav")
    shutil.copy(tmp_path / "one/a.wav", tmp_path / "two/copy.wav")
    (tmp_path / "one/empty.wav").touch()
    (tmp_path / "one/text.wav").write_text("no audio")
    rows = [f"gone{n}.wav,hail,train," for n in range(25)]
    rows += ["a.wav,hail,train,", "b.wav,hail,train,yard", "c.wav,hail,later,", "d.wav,a,b,c,d"]
    rows += ["empty.wav,hail,train,", "text.wav,hail,train,", "b.wav,ice,val,"]
    table(tmp_path / "one/t.csv", "file,caption,split,source", *rows)
    table(
        tmp_path / "two/t.csv",
        "file,label,split,source",
        "copy.wav,rain,test",
        "e.wav,rain,val,yard",
    )
    with pytest.raises(EdgeAacError) as raised:
        read(tmp_path, tmp_path / "one", tmp_path / "two", tmp_path / "three")
    for part in [
        "33 problems",
        "three: no such folder",
        "gone0.wav does not exist",
        "and 16 more missing files",
        "row 29: split is 'later'",
        "row 30: 5 cells",
        "row 32: text.wav: ",
        "row 33: b.wav is in both train and val",
        "row 2: copy.wav is in both train and test: a.wav",
        "row 3: yard is in both train and val",
    ]:
        assert part in str(raised.value)


def test_a_second_run_reads_only_the_files_that_changed(tmp_path, monkeypatch):
    record(tmp_path, "a.wav", "b.wav")
    before = read(tmp_path, tmp_path)
    opened = []
    for module, name in [(checksums, "hash_file"), (decoding, "file_blocks")]:
        real = getattr(module, name)
        monkeypatch.setattr(
            module,
            name,
            lambda path, *rest, real=real: opened.append(path.name) or real(path, *rest),
        )
    assert read(tmp_path, tmp_path) == before and not opened
    record(tmp_path, "b.wav", seconds=0.2)
    assert [clip.length for clip in read(tmp_path, tmp_path).clips] == [1_600, 3_200]
    assert opened == ["b.wav", "b.wav"]
