"""The table and the embeddings of an outside teacher."""

from dataclasses import replace

import numpy as np
import pytest

from edge_aac.distill.decks import Window
from edge_aac.distill.outside import OutsideTeacher
from edge_aac.errors import EdgeAacError
from tests.distill.sources.made import read, record, table

SPLITS = {"a/1.wav": "train", "b/1.wav": "train", "a/2.wav": "train", "a/3.wav": "test"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    record(folder / "mine", *SPLITS)
    record(folder, "unused/2.wav")
    table(folder / "mine/labels.csv", "file,caption,split", *map(",own,".join, SPLITS.items()))
    return folder


@pytest.fixture(scope="module")
def clips(folder):
    return read(folder, folder / "mine").clips


def teacher_of(folder, clips, *names):
    rows = (f"{name},about {number}" for number, name in enumerate(names))
    return OutsideTeacher(table(folder / "other.csv", "file_name,caption", *rows), clips)


@pytest.mark.parametrize(
    "form", ["{}", "mine/{}", "FOLDER/mine/{}", "/on/another/machine/{}", "D:\\audio\\{}"]
)
def test_training_clips_get_its_captions_however_it_names_them(folder, clips, tmp_path, form):
    names = [form.replace("FOLDER", str(folder)).format(name) for name in SPLITS]
    taught = teacher_of(tmp_path, clips, *names).recaption(clips)
    assert [clip.captions for clip in taught] == [
        ("about 0",),
        ("about 1",),
        ("about 2",),
        ("own",),
    ]


def test_an_accent_matches_however_it_is_written(clips, tmp_path):
    named = [replace(clips[0], name="caf\xe9.wav")]
    (taught,) = teacher_of(tmp_path, named, "cafe\u0301.wav").recaption(named)
    assert taught.captions == ("about 0",)


def test_another_file_of_the_same_name_is_not_taken_for_a_clip(folder, clips):
    taught = teacher_of(folder, clips, "a/1.wav", "unused/2.wav").recaption(clips)
    assert [clip.captions[0] for clip in taught] == ["about 0", "own", "own", "own"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["1.wav"], "1.wav could be .* give its full path"),
        (["x/2.wav", "y/2.wav"], "x/2.wav and y/2.wav could both be"),
        (["2.wav", "2.wav"], "row 3: a second caption"),
        (["3.wav", "9.wav"], "no captioned or bare training clip"),
        ([], "no rows"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(clips, tmp_path, names, cause):
    with pytest.raises(EdgeAacError, match=cause):
        teacher_of(tmp_path, clips, *names)


def test_embeddings_are_unit_vectors_and_only_training_clips_need_one(clips, tmp_path):
    plain = teacher_of(tmp_path, clips, "a/1.wav", "3.wav")
    np.savez(tmp_path / "other.npz", **{"a/1.wav": [[3e6, 4e6]]})
    teacher = teacher_of(tmp_path, clips, "a/1.wav", "3.wav")
    windows = [Window(clip, 0, clip.length) for clip in teacher.recaption(clips)[:2]]
    states = teacher.lesson_columns(windows)["states"]
    assert np.allclose(states, [[[0.6, 0.8]], [[0, 0]]], atol=1e-3)
    assert (plain.width, teacher.width) == (0, 2) and plain.checksum != teacher.checksum


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({}, "no vector under the name 2.wav"),
        ({"2.wav": [1, 2, 3]}, r"shape \(3,\), and needs one vector of 2"),
        ({"2.wav": np.ones((4, 2))}, r"shape \(4, 2\)"),
        ({"2.wav": [1, np.nan]}, "not finite"),
        ({"2.wav": ["a", "b"]}, "cannot read"),
        ({"2.wav": np.array([1, None])}, "cannot read .*allow_pickle"),
    ],
)
def test_a_bad_embedding_is_named(clips, tmp_path, second, cause):
    np.savez(tmp_path / "other.npz", **{"a/1.wav": [1, 2]}, **second)
    with pytest.raises(EdgeAacError, match=cause):
        teacher_of(tmp_path, clips, "a/1.wav", "2.wav")


@pytest.mark.parametrize("content", [b"", b"no archive"])
def test_embeddings_that_are_no_archive_are_refused(clips, tmp_path, content):
    (tmp_path / "other.npz").write_bytes(content)
    with pytest.raises(EdgeAacError, match=r"cannot read .*other\.npz"):
        teacher_of(tmp_path, clips, "2.wav")
