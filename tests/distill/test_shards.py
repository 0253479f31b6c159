import numpy as np

from edge_aac.distill.shards import Shards


def test_clips_of_short_shards_are_chosen_with_the_same_weight(tmp_path):
    sizes = [40, 0, 3, 17]
    shards = Shards.fill(tmp_path, 4, lambda index: {"row": np.arange(sizes[index])}, "rows")
    weights, rng = [np.zeros(size) for size in sizes], np.random.default_rng(0)
    for _ in range(12_000):
        index, rows = shards.choose(rng, 8)
        assert len(set(rows)) == min(8, sizes[index])
        weights[index][rows] += 1 / len(rows)
    np.testing.assert_allclose(np.concatenate(weights), 12_000 / sum(sizes), rtol=0.15)


def test_texts_are_read_a_shard_at_a_time(tmp_path):
    shards = Shards.fill(tmp_path, 2, lambda index: {"caption": [f"clip {index}"]}, "texts")
    max(tmp_path.iterdir()).unlink()
    assert next(shards.texts("caption")) == "clip 0"
