import shutil
from collections import Counter

import pytest

from edge_aac.distill.sounds import load_sounds, own_name
from edge_aac.distill.sources.layouts import read_source
from edge_aac.distill.sources.records import Problems
from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.datasets import open_data
from tests.distill.sources.made import clotho, esc50, read, record, table

BY, NC = "licenses/by/3.0", "licenses/by-nc/3.0"


@pytest.mark.parametrize(
    ("tables", "audio"),
    [("", ""), ("CLOTHO_v2.1/clotho_csv_files", "CLOTHO_v2.1/clotho_audio_files")],
)
def test_clotho(tmp_path, capsys, tables, audio):
    folders = tmp_path / tables, tmp_path / audio
    training = {" a.wav": ("Not found", BY), "b.wav": ("2", NC), "overlap.wav": ("5", BY)}
    clotho(*folders, "development", training)
    clotho(*folders, "validation", {"c.wav": ("Not found", BY)})
    clotho(*folders, "evaluation", {"d.wav": ("4", BY), "é.wav": ("5", BY)})
    clips = read(tmp_path, tmp_path, exclude_licences=["CC BY-NC*"]).clips
    expected = {"a.wav": "train", "c.wav": "val", "d.wav": "test", "é.wav": "test"}
    assert {clip.name: clip.split for clip in clips} == expected
    said = capsys.readouterr().err
    assert "non-commercial" in said and "1 clip left out: the same recording is held out" in said
    assert [clip.name for clip in open_data([tmp_path])[0].clips] == ["d.wav", "é.wav"]
    with pytest.raises(EdgeAacError, match="no clip is left to train on"):
        read(tmp_path, folders[0] / "clotho_captions_evaluation.csv")


def test_audiocaps_counts_what_is_missing_broken_or_uncut(tmp_path, capsys):
    forms = ["{}.wav", "Y{}.wav", "{}_30.flac", "Y{}_30.000_40.000.wav", "{}_30000_40000.wav"]
    videos = [f"{'-Y_Yab'[n % 6]}deo_{n:06}" for n in range(12)]
    audio = tmp_path / "audio_32000Hz"
    record(audio / "train", *map(str.format, forms, videos), f"{videos[5]}_90.wav")
    record(audio / "train", f"{videos[6]}.wav", seconds=13)
    record(audio / "test", f"{videos[9]}.wav", f"{videos[10]}.wav")
    for video in videos[7], videos[11]:
        (audio / f"{video}.wav").write_text(f"{video} is unavailable")
    header = "audiocap_id,youtube_id,start_time,caption"
    table(tmp_path / "csv_files_v1/train.csv", header, *(f"1,{v},30,hail" for v in videos[:9]))
    table(tmp_path / "csv_files_v1/test.csv", header, *(f"2,{v},30,ice" for v in videos[9:] * 2))
    clips = read(tmp_path, tmp_path).clips
    assert Counter(clip.captions for clip in clips) == {("hail",): 5, ("ice", "ice"): 2}
    said = capsys.readouterr().err
    for part in ["2 clips left out: their audio is missing", "2 clips left out: their audio is br"]:
        assert part in said
    assert "1 clip left out: not cut" in said
    judged = open_data([tmp_path])[0].clips
    assert [clip.name for clip in judged] == [clip.name for clip in clips if clip.split == "test"]
    shutil.rmtree(audio)
    with pytest.raises(EdgeAacError, match="none of its 12 clips"):
        read(tmp_path, tmp_path)


def test_macs_is_split_by_location(tmp_path):
    pytest.importorskip("yaml")
    names = [f"park-lyon-{place}-{place}{n}-a.wav" for place in range(8) for n in range(3)]
    record(tmp_path / "MACS/audio", *names)
    notes = "  annotations:\n  - {annotator_id: 1, sentence: geese call, tags: [birds]}"
    table(tmp_path / "MACS/MACS.yaml", "files:", *(f"- filename: {n}\n{notes}" for n in names))
    table(tmp_path / "MACS/meta.csv", "filename\tscene_label", f"audio/{names[0]}\tpark")
    clips = read(tmp_path, tmp_path).clips
    assert {clip.captions for clip in clips} == {("geese call",)} and len(clips) == 24
    assert len({(clip.name.split("-")[2], clip.split) for clip in clips}) == 8
    judged = open_data([tmp_path])[0].clips
    assert [clip.name for clip in judged] == [clip.name for clip in clips if clip.split == "test"]


def test_esc50_holds_out_fold_5_and_validates_on_some_of_the_rest(tmp_path):
    esc50(tmp_path)
    recordings = read(tmp_path, tmp_path).recordings
    assert all((clip.split == "test") == clip.path.name.startswith("5-") for clip in recordings)
    assert len({(clip.sound.name, clip.split) for clip in recordings}) == 2 * 3
    free = read(tmp_path, tmp_path, exclude_licences=["*NC*"]).recordings
    assert {clip.sound.name for clip in free} == {"baby_crying"}


def real(tmp_path, *tables):
    for path in tables:
        shutil.copy(path, tmp_path)
    problems = Problems()
    entries = read_source(tmp_path, problems).entries
    problems.check()
    return entries


def test_clothos_real_tables(shared, tmp_path):
    entries = real(tmp_path, *(shared / "text").glob("clotho_*"))
    assert len({entry.path for entry in entries}) == 3_839
    assert all(len(entry.captions) == 5 and "creativecommons" in entry.licence for entry in entries)


def test_audiocaps_real_table(shared, tmp_path):
    entries = real(tmp_path, shared / "text/audiocaps_train.csv")
    assert len(entries) == 49_838 and {entry.split for entry in entries} == {"train"}


def test_esc50s_real_table(shared, tmp_path):
    entries = real(tmp_path, shared / "sounds/credits/esc50/esc50.csv")
    assert Counter(entry.split for entry in entries) == {"train": 1_600, "test": 400}
    assert len({own_name(entry.labels) for entry in entries} & load_sounds().keys()) == 50


def test_a_cut_clip_comes_before_its_whole_video(tmp_path):
    record(tmp_path, "abcdefghijk.wav", "abcdefghijk_30.wav")
    table(tmp_path / "train.csv", "youtube_id,start_time,caption", "abcdefghijk,30,hail")
    assert [clip.name for clip in read(tmp_path, tmp_path).clips] == ["abcdefghijk_30.wav"]


def test_a_second_row_in_clotho_is_refused(tmp_path):
    clotho(tmp_path, tmp_path, "development", {"a.wav": ("1", BY)})
    table(tmp_path / "clotho_captions_development.csv", "file_name,caption_1", *["a.wav,hail"] * 2)
    with pytest.raises(EdgeAacError, match="row 3: a second row"):
        read(tmp_path, tmp_path)


def test_macs_names_each_bad_entry_and_drops_empty_sentences(tmp_path):
    pytest.importorskip("yaml")
    record(tmp_path, "a.wav")
    good = "- {filename: a.wav, annotations: [{sentence: ''}, {sentence: no}]}"
    table(tmp_path / "MACS.yaml", "files:", good)
    assert [clip.captions for clip in read(tmp_path, tmp_path).clips] == [("no",)]
    table(tmp_path / "MACS.yaml", "files:", good, good, "- annotations:\n  - annotator_id: 1")
    with pytest.raises(EdgeAacError, match=r"file 2: a\.wav is listed twice\n.*file 3: needs a"):
        read(tmp_path, tmp_path)
