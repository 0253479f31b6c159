import numpy as np
import pytest

from edge_aac.distill.feed import Feed, Part
from edge_aac.distill.shards import SHARD_SIZE, Shards
from edge_aac.distill.training import mixed_precision


@pytest.fixture
def feed(tmp_path):
    """Shards of two lengths in turn. Every column of a clip holds its number."""

    def numbers(index):
        return index * SHARD_SIZE + np.arange(SHARD_SIZE, dtype=np.float16)

    def clips(index):
        mel = np.tile(numbers(index)[:, None], 3 + index % 2)
        return {"mel": mel, "captions": [[f"{number:.0f}"] for number in numbers(index)]}

    shards = Shards.fill(tmp_path / "clips", 8, clips, "clips")
    lessons = Shards.fill(tmp_path / "lessons", 8, lambda at: {"states": numbers(at)}, "lessons")
    return Feed([Part(shards, 1.0, lessons)])


@pytest.mark.parametrize("kept", [False, True])
@pytest.mark.parametrize("size", [5, SHARD_SIZE, 300, 9_999])
def test_a_batch_has_different_clips_of_one_length_each_with_its_own_lesson(
    feed, size, kept, monkeypatch
):
    monkeypatch.setattr("edge_aac.distill.feed._gpu_has_room", lambda: kept)
    rng, lengths = np.random.default_rng(size), set()
    for _ in range(12):
        with mixed_precision():
            batch, lesson = feed.draw(rng, size)
        numbers = batch["mel"][:, 0].tolist()
        assert len(set(numbers)) == len(numbers) == min(size, 4 * SHARD_SIZE)
        assert numbers == lesson["states"].tolist() == [int(text) for (text,) in batch["captions"]]
        lengths.add(batch["mel"].shape[1])
    assert lengths == {3, 4}
