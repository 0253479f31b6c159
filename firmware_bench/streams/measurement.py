"""Every live figure of one model."""

import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_aac.captioner import Captioner
from edge_aac.distill.corpus import read_unheard
from edge_aac.distill.sources.history import History
from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.datasets import open_data
from edge_aac.firmware_bench.streams import detection
from edge_aac.firmware_bench.streams.cost import listening_cost
from edge_aac.firmware_bench.streams.detection import Figures
from edge_aac.firmware_bench.streams.episodes import Episodes
from edge_aac.firmware_bench.streams.few_shot import learning_accuracy

FORMAT_VERSION = 1

_ALERT_EPISODES_AN_HOUR = 10  # for each alert
_STEADY_EPISODES_AN_HOUR = 30
_COST_HOURS = 0.05  # of audio, played in a loop


class CorpusPlan(NamedTuple):
    data: Sequence[str]
    cache: Path
    exclude_licences: Sequence[str]
    only_licences: Sequence[str]


def measure(
    captioner: Captioner,
    corpus: CorpusPlan,
    alerts: Path | None,
    hours: float,
    cost_seconds: float,
    memory_hours: float,
) -> Iterator[tuple[str, Figures]]:
    """Named sections, each as soon as it is measured, on the corpus's test split."""
    history = History.of([vars(captioner.model.info)])
    recorded = [d for d in open_data([alerts], history) if d.kind == "alerts"] if alerts else []
    if alerts and not recorded:
        raise EdgeAacError(f"{alerts}: it holds no alerts.csv")
    recordings, left_out = read_unheard(*corpus, history)
    episodes = Episodes(recordings, "test")
    if hours:
        each = math.ceil(hours * _ALERT_EPISODES_AN_HOUR)
        yield "alerts", detection.alert_delays(captioner, episodes, each)
        yield "without_alerts", detection.false_alerts(captioner, episodes.without_alerts(hours))
        steady = episodes.steady(math.ceil(hours * _STEADY_EPISODES_AN_HOUR))
        yield "quiet_rooms_and_fans", detection.inventions(captioner, steady)
    for data in recorded:
        yield "recorded_alerts", detection.recorded_alerts(captioner, data)
    yield "learn", learning_accuracy(captioner, left_out)
    if sys.platform == "linux":
        samples = np.concatenate([one.samples for one in episodes.without_alerts(_COST_HOURS)])
        yield "cost", listening_cost(captioner.model.folder, samples, cost_seconds, memory_hours)


def as_lines(figures: Figures, indent: str = "") -> Iterator[str]:
    for name, figure in figures.items():
        if not isinstance(figure, dict):
            yield f"{indent}{name}: {figure}"
        elif "interval" not in figure:
            yield f"{indent}{name}:"
            yield from as_lines(figure, indent + "  ")
        elif "value" in figure:
            low, high = figure["interval"]
            yield f"{indent}{name}: {figure['value']} ({low:.2f} to {high:.2f})"
        else:
            low, high = figure["interval"]
            yield f"{indent}{name}: {figure['count']} of {figure['of']} ({low:.0%} to {high:.0%})"
