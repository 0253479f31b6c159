import numpy as np

from edge_aac.distill.shards import Shards


def test_clips_of_short_shards_are_chosen_with_the_same_weight(tmp_path):
    sizes = [40, 0, 3, 17]
    shards = Shards.fill(tmp_path, 4, lambda index: {"row": np.arange(sizes[index])}, "rows")
    weights, rng = [np.zeros(size) for size in sizes], np.random.default_rng(0)
    for _ in range(12_000):
        (index,), rows = shards.choose(rng, 8)
        assert len(set(rows)) == min(8, sizes[index])
        weights[index][rows] += 1 / len(rows)
    np.testing.assert_allclose(np.concatenate(weights), 12_000 / sum(sizes), rtol=0.15)
