import os
import sys

import numpy as np
import pytest

from edge_aac.distill.shards import Shards
from edge_aac.errors import EdgeAacError
from edge_aac.parallel import count_cores


def test_clips_of_short_shards_are_chosen_with_the_same_weight(tmp_path):
    sizes = [40, 0, 3, 17]
    shards = Shards.fill(tmp_path, 4, lambda index: {"row": np.arange(sizes[index])}, "rows")
    weights, rng = [np.zeros(size) for size in sizes], np.random.default_rng(0)
    for _ in range(12_000):
        ((index, rows),) = shards.choose(rng, 8).items()
        assert len(set(rows)) == min(8, sizes[index])
        weights[index][rows] += 1 / len(rows)
    np.testing.assert_allclose(np.concatenate(weights), 12_000 / sum(sizes), rtol=0.15)


def test_shards_prepared_on_other_cores_come_back_in_their_places(tmp_path):
    def prepare(index):
        return {"index": [index], "process": [os.getpid()]}

    shards = Shards.fill(tmp_path, 9, dict, "rows", prepare)
    assert [columns["index"][0] for columns in shards] == list(range(9))
    if count_cores() > 1 and sys.platform == "linux":
        assert os.getpid() not in {columns["process"][0] for columns in shards}


def test_an_error_on_another_core_is_raised_and_the_shards_before_it_stay(tmp_path):
    def prepare(index):
        if index == 5:
            raise EdgeAacError("a clip is unreadable")
        return {"index": [index]}

    with pytest.raises(EdgeAacError, match="unreadable"):
        Shards.fill(tmp_path, 9, dict, "rows", prepare)
    assert [*map(Shards(tmp_path, 9).has, range(9))] == [True] * 5 + [False] * 4
