import pytest


@pytest.fixture(scope="module")
def small_shards():
    """Shards of 8 clips, so that a build mixes and encodes few."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("edge_aac.distill.decks.SHARD_SIZE", 8)
        yield
