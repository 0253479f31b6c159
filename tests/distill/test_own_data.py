"""Builds from a user's own recordings, with networks too small to learn much."""

import csv
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from edge_aac.cli import app
from edge_aac.distill import fine_tuning, weights
from edge_aac.distill.recipe import read_recipe
from edge_aac.distill.sounds import load_sounds
from edge_aac.distill.stages import Build
from edge_aac.distill.targets import to_tensor
from edge_aac.distill.weights import Saved, load_student
from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.datasets import open_data
from edge_aac.firmware_bench.mixtures import mixture_outcomes
from edge_aac.model import Model
from tests.distill.sources.made import record, table
from tests.distill.tiny import write_recipe

LONG = "long.wav"
SPLITS = {LONG: "train"} | {
    f"{n}.wav": split for n, split in enumerate(["train"] * 4 + ["val"] * 2 + ["test"] * 2)
}


@pytest.fixture(scope="module")
def home(tmp_path_factory, small_shards):
    """Three sources. Each caption has a word of its own, which shows where its clip has gone."""
    folder = tmp_path_factory.mktemp("own")
    record(folder / "told", *SPLITS, seconds=1)
    record(folder / "told", LONG, seconds=32)
    rows = (f'{name},"Hail taps, {split}{name[:-4]}.",{split}' for name, split in SPLITS.items())
    table(folder / "told/sheet.csv", "file,caption,split", *rows)
    record(folder / "classes", *(f"{k}/{n}.wav" for k in ("dog", "Lathe") for n in range(4)))
    record(folder / "bare", *(f"bare{n}.wav" for n in range(6)), seconds=1)
    path = write_recipe(folder)
    text = path.read_text().replace("slots = 6", "").replace("test = 2", "test = 12")
    for old, new in [("= 128", "= 32"), ("= 100", "= 8")]:
        text = text.replace(old, new)
    path.write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        yield folder


@pytest.fixture(scope="module")
def built(home):
    build = Build(read_recipe("tiny.toml"), ["told=3", "classes", "bare"], home / "out")
    build.model("tiny", "fp32")
    return build


@pytest.fixture(scope="module")
def start(home):
    """A student of the bundled sounds alone."""
    recipe = read_recipe("tiny.toml").model_copy(update={"teacher": None})
    return Build(recipe, [], home / "start").student("tiny")


def course_of(build):
    plan = build.recipe.students["tiny"]
    return build.school.course(plan, plan.shape.frontend)


def fine_tune_recipe(home, start_from, steps=4):
    recipe = read_recipe("fine-tune")
    plan = recipe.students["mine"]
    schedule = plan.schedule.model_copy(update={"steps": steps, "batch_size": 8})
    plan = plan.model_copy(update={"start_from": str(start_from), "schedule": schedule})
    data = read_recipe(str(home / "tiny.toml")).data
    return recipe.model_copy(update={"students": {"mine": plan}, "data": data})


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_model_gets_the_new_sound_and_its_teacher_the_words_of_training_captions(built):
    info = Model.open(built.model("tiny", "fp32")).info
    assert info.labels == [*load_sounds(), "lathe"]
    tokens = info.lexicon.tokens
    assert info.lexicon.sounds[tokens.index("lathe can be heard")] == len(load_sounds())
    taught = Saved(built.teacher(), "teacher").description()["lexicon"]["tokens"]
    own = {token for token in taught if token.startswith(("train", "val", "test"))}
    assert own >= {"train0", "trainlong"} and all(token.startswith("train") for token in own)


def test_sources_are_drawn_by_weight(built):
    decks = {deck.title: deck for deck in built.supply.decks("train", 32)}
    recordings = sum(clip.split == "train" for clip in built.supply.corpus.recordings)
    bare = len(list(decks["bare"].window_clips()))
    assert (decks["told"].weight, decks["bare"].weight) == (3 * 7, bare)
    feed, rng = course_of(built).feed, np.random.default_rng(0)
    batches = [feed.draw(rng, 2)[0] for _ in range(400)]
    share = np.mean([batch["captions"][0, 0].startswith("hail") for batch in batches])
    assert share == pytest.approx(21 / (21 + bare + max(recordings, (21 + bare) / 5)), abs=0.07)


def test_held_out_clips_reach_no_training_deck(built):
    supply = built.supply
    assert {clip.split for clip in supply.corpus.clips} == {"train", "val", "test"}
    for split, decks in [("train", supply.decks("train", 8)), ("val", supply.validation_decks())]:
        assert {clip.split for deck in decks for clip in deck.window_clips()} == {split}
    shards = [np.load(path) for path in built.workspace.cache.glob("*/0*.npy")]
    texts = [shard["captions"].ravel() for shard in shards if "captions" in shard.dtype.names]
    assert texts and not any("test" in text for text in np.concatenate(texts))


def test_a_long_clip_is_taught_in_parts(built):
    feed = course_of(built).feed
    texts = Counter(text for records in feed for text in records["captions"][:, 0])
    assert (texts["hail taps trainlong"], texts["hail taps train0"]) == (3, 1)


def test_bare_audio_gets_the_teachers_captions_even_if_no_other_clip_does(built):
    course = replace(course_of(built), learns=["states"])
    told, bare = ((part.shards[0], part.lessons[0]) for part in course.feed.parts[-2:])
    assert course.captioned(*told) is told[0] and course.captioned(*bare) is bare[1]


@pytest.mark.parametrize(("recipe", "data"), [("tiny.toml", []), ("fine-tune", ["classes"])])
def test_bare_audio_that_nobody_could_caption_is_refused_at_once(home, tmp_path, recipe, data):
    with pytest.raises(EdgeAacError, match="bare has audio with no label or caption"):
        Build(read_recipe(recipe), [*data, "bare"], tmp_path)
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["audio"]


def test_bench_judges_only_the_clips_that_the_build_held_out(built, home):
    options = ["--runs", 30, "--seconds", 1, "--backend", "cpu"]
    run("bench", built.model("tiny", "fp32"), "--data", "told", "--data", "classes", *options)
    (row,) = json.loads((home / "bench-report/report.json").read_text())["rows"]
    held_out = sum(clip.split == "test" for clip in built.supply.corpus.recordings)
    counts = {result["data"]: len(result["per_clip"]) for result in row["results"]}
    assert counts == {"told": 2, "classes": held_out} and held_out < 8
    with next((home / "bench-report/captions/told").iterdir()).open() as file:
        assert [line["file_name"] for line in csv.DictReader(file)] == ["6.wav", "7.wav"]


def test_mixtures_with_a_new_sound_get_no_counts(built):
    (data,) = open_data([built.supply.test_set()])
    captions = [clip.truth[0] for clip in data.clips]
    assert any("lathe" in text for text in captions)
    assert mixture_outcomes(data, captions) == {}


@pytest.mark.parametrize("has_embeddings", [False, True])
def test_what_the_caption_command_writes_can_teach(built, home, tmp_path, has_embeddings):
    options = ["--whole", "--format", "csv", "--model", built.model("tiny", "fp32")]
    rows = list(csv.DictReader(run("caption", "bare", "told", *options).splitlines()))
    with (tmp_path / "other.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()  # the tiny model may hear nothing, so the words are replaced
        writer.writerows({**row, "text": "Sleet rattles."} for row in rows)
    if has_embeddings:
        np.savez(tmp_path / "other.npz", **{row["file"]: np.arange(5) for row in rows})
    build = Build(built.recipe, ["told", "bare"], home / "taught", tmp_path / "other.csv")
    student = Saved(build.student("tiny"), "student").description()
    assert {"sleet", "rattles"} <= set(student["lexicon"]["tokens"])
    assert "hail" not in student["lexicon"]["tokens"] and not (home / "taught/teacher").exists()
    validation = build.supply.validation_decks()[1]
    assert all(text.startswith("hail") for (text,) in validation.deal(0)[1]["captions"])
    lessons = [part.lessons for part in course_of(build).feed.parts[1:]]
    widths = [shards and shards[0]["states"].shape[2] for shards in lessons]
    assert widths == [5 if has_embeddings else None] * 2


def test_fine_tuning_changes_only_the_rows_of_the_users_sounds(home, start):
    build = Build(fine_tune_recipe(home, start), ["classes"], home / "tuned")
    old, new = load_student(start), load_student(build.student("mine"))
    dog, changed = old.labels.index("dog_barking"), {}
    for name, before in old.state_dict().items():
        after = new.state_dict()[name][tuple(map(slice, before.shape))]
        if not torch.equal(before, after):
            changed[name] = set((before != after).nonzero()[:, 0].tolist())
    assert changed.pop("sound_head.steps.weight") == changed.pop("sound_head.steps.bias") == {dog}
    assert not changed  # the start has no words for a dog
    assert new.labels == [*old.labels, "lathe"]
    added = {
        new.labels[sound] for sound in new.lexicon.sounds[len(old.lexicon.tokens) :] if sound >= 0
    }
    assert "lathe" in added <= {"lathe", "dog_barking"}


def test_fine_tuning_learns_each_caption_whole_behind_a_score_of_its_own(home, start):
    build = Build(fine_tune_recipe(home, start, steps=40), ["told"], home / "tuned")
    student = load_student(build.student("mine"))
    sound = student.lexicon.sounds[student.lexicon.tokens.index("hail taps train0")]
    assert student.labels[sound] == "hail_taps_train0"
    mixed, told = (
        student(to_tensor(build.supply.mels(deck, student.shape.frontend)[0]["mel"])).step_logits
        for deck in build.supply.decks("train", 8)
    )
    assert told[..., sound].mean() > mixed[..., sound].mean()
    with pytest.raises(EdgeAacError, match="has sounds of its own"):
        Build(fine_tune_recipe(home, build.student("mine")), ["told"], home / "tuned")


def test_a_label_comes_before_a_caption_and_a_bundled_starts_settings_stay(
    home, start, monkeypatch, capsys
):
    rows = (f"classes/Lathe/{n}.wav,lathe,Metal squeals,train" for n in range(2))
    table(home / "both.csv", "file,label,caption,split", *rows)
    monkeypatch.setattr(weights, "_BUNDLED", start.parent)
    start.with_name("base").symlink_to(start)
    build = Build(fine_tune_recipe(home, "base"), ["both.csv"], home / "tuned")
    info = Model.open(build.model("mine", "fp32")).info
    assert info.labels == [*load_sounds(), "lathe"]
    assert "metal squeals" not in info.lexicon.tokens
    assert "2 clips have a label and a caption" in capsys.readouterr().err
    assert info.thresholds == Saved(start, "student").description()["thresholds"]
    assert info.live == Model.open("base").info.live


def test_too_many_captions_to_fine_tune_on_are_refused_at_once(home, start, monkeypatch):
    monkeypatch.setattr(fine_tuning, "MAX_CAPTIONS", 4)
    with pytest.raises(EdgeAacError, match="gives 5; the limit is 4"):
        Build(fine_tune_recipe(home, start), ["told"], home / "tuned")
