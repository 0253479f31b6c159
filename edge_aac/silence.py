"""The gate that keeps silence from the network."""

from collections.abc import Iterable, Iterator

from edge_aac.frontend import STEP_SAMPLES, Floats, level_db

_GATE_DB = -75.0


def is_silent(levels: Iterable[float]) -> bool:
    """From the levels of short stretches: one faint knock adds little to a long one's."""
    return all(level < _GATE_DB for level in levels)


def step_levels(samples: Floats) -> Iterator[float]:
    for start in range(0, len(samples), STEP_SAMPLES):
        yield level_db(samples[start : start + STEP_SAMPLES])
