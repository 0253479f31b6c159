import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from edge_aac.distill.sources.history import History
from edge_aac.distill.sources.records import Entry, Source
from edge_aac.distill.sources.splits import assign_splits
from edge_aac.firmware_bench.datasets import open_data
from tests.distill.sources.made import read, record, table


def splits(clips):
    entries = [
        Entry(Path(key), key, "", labels=(label,), origin=origin, checksum=key)
        for key, label, origin in clips
    ]
    assign_splits(Source("made up", entries))
    return {entry.name: entry.split for entry in entries}


def history_of(corpus):
    provenance = {"trained_on": corpus.trained_on}
    return History.of([{"labels": list(corpus.sounds), "provenance": provenance}])


@pytest.mark.parametrize("seed", range(40))
def test_a_small_class_trains_and_is_held_out_where_it_can_be(seed):
    for size, expected in enumerate(
        [{"train"}, {"train", "test"}] + 6 * [{"train", "val", "test"}], 1
    ):
        clips = [(f"{seed}-{n}", "lathe", "") for n in range(size)]
        assert set(splits(clips).values()) == expected


def test_added_files_and_their_order_never_move_a_trained_clip_out_of_training():
    rng = random.Random(0)
    clips = [(f"{label}{n}", label, "") for label in "abcd" for n in range(20)]
    before = first = splits(clips)
    for _ in range(30):
        clips += [(str(rng.random()), rng.choice("abcde"), "") for _ in range(40)]
        rng.shuffle(clips)
        after = splits(clips)
        assert all(after[name] == "train" for name in first if before[name] == "train")
        before = after
    assert sum(first[name] != after[name] for name in first) <= 8  # each class's two ends
    assert Counter(after.values())["train"] / len(after) == pytest.approx(0.8, abs=0.04)


def test_clips_of_one_origin_share_a_split():
    rng = random.Random(1)
    clips = [(str(n), rng.choice("abc"), f"tape{rng.randrange(40)}") for n in range(300)]
    result = splits(clips)
    assert len({(origin, result[key]) for key, _, origin in clips}) == len({c[2] for c in clips})
    assert set(result.values()) == {"train", "val", "test"}


@pytest.fixture
def mine(tmp_path):
    names = [f"{n}.wav" for n in range(40)]
    record(tmp_path / "mine", *names)
    rows = [f"{name},a thing sounds,{['lathe', 'rain'][n % 2]}" for n, name in enumerate(names)]
    return table(tmp_path / "mine/sheet.csv", "file,caption,label", *rows).parent


def test_bench_judges_what_build_held_out_and_everything_for_other_models(tmp_path, mine):
    record(tmp_path / "more", *(f"x{n}.wav" for n in range(9)))
    corpus = read(tmp_path, tmp_path / "more", mine)
    held_out = [c.name for c in corpus.clips if (c.source, c.split) == ("mine", "test")]
    captions, sounds = open_data([tmp_path / "more", f"{mine}=2"], history_of(corpus))
    assert [c.name for c in captions.clips] == [c.name for c in sounds.clips] == held_out
    assert sounds.answers == ["lathe", "rain"]
    assert [len(data.clips) for data in open_data([mine])] == [40]


def test_a_trained_clip_is_not_judged_under_another_name_or_split(tmp_path, mine, capsys):
    corpus = read(tmp_path, mine)
    record(tmp_path / "exam", "p.wav", "q.wav", "r.wav")
    shutil.copy(next(c.path for c in corpus.clips if c.split == "train"), tmp_path / "exam/s.wav")
    for split in ["", "test"]:
        table(
            tmp_path / "exam/t.csv", "file,text,split", *(f"{n}.wav,hail,{split}" for n in "pqrs")
        )
        (data,) = open_data([tmp_path / "exam"], history_of(corpus))
        assert [clip.name for clip in data.clips] == ["p.wav", "q.wav", "r.wav"]
        assert "1 clip left out: a model in this run trained on" in capsys.readouterr().err


def test_bare_copies_of_held_out_clips_never_train(tmp_path, mine):
    shutil.copytree(mine, tmp_path / "bare", ignore=shutil.ignore_patterns("*.csv"))
    clips = read(tmp_path, mine, tmp_path / "bare").clips
    assert len({(clip.name, clip.split) for clip in clips}) == 40


def test_bench_needs_only_the_test_audio_of_a_table_with_splits(tmp_path):
    record(tmp_path, "a.wav", "b.wav")
    table(tmp_path / "t.csv", "file,text,split", "a.wav,x,test", "b.wav,y,Eval", "gone.wav,z,train")
    assert [clip.name for clip in open_data([tmp_path])[0].clips] == ["a.wav", "b.wav"]


def test_bench_judges_a_new_sound_as_itself_and_not_as_its_bundled_neighbour(tmp_path):
    record(tmp_path, *(f"{name}/{n}.wav" for name in ["hair dryer", "vacuum"] for n in range(4)))
    (data,) = open_data([tmp_path], history_of(read(tmp_path, tmp_path)))
    assert data.answers == ["hair_dryer", "vacuum_cleaner"]
