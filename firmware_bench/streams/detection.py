"""What `Captioner.stream()` says about episodes whose sounds are known."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from edge_aac.caption import Caption
from edge_aac.captioner import Captioner
from edge_aac.firmware_bench.datasets import DataSet
from edge_aac.firmware_bench.intervals import bootstrap, poisson, wilson
from edge_aac.firmware_bench.quality import Heard, judge, unread_half
from edge_aac.firmware_bench.streams.episodes import Episode, Episodes
from edge_aac.frontend import SAMPLE_RATE, Floats

Figures = dict[str, Any]

_CONFIDENCE_EDGES = (0.6, 0.8, 0.9)


def share(count: int, total: int) -> Figures:
    return {"count": count, "of": total, "interval": wilson(count, total) if total else (0, 1)}


def alert_delays(captioner: Captioner, episodes: Episodes, number: int) -> Figures:
    """Delays are in the audio's own time, so they leave out the sound card's and one pass."""
    delays, found, repeated = [], {}, 0
    for alert in captioner.model.info.thresholds:
        hits = []
        for episode in episodes.with_alert(alert, number):
            starts = _alert_starts(_listen(captioner, episode.samples))
            times = [time for name, time in starts if name == alert and time > episode.onset]
            delays += [time - episode.onset for time in times[:1]]
            repeated += len(times) > 1
            hits.append(bool(times))
        found[alert] = share(sum(hits), len(hits))
    figures = {
        "found": share(len(delays), sum(one["of"] for one in found.values())),
        "raised_twice": share(repeated, len(delays)),
    }
    for name, rank in (("median_delay_s", 50), ("p90_delay_s", 90)) if delays else ():
        interval = bootstrap(delays, partial(np.percentile, q=rank))
        figures[name] = {
            "value": round(float(np.percentile(delays, rank)), 2),
            "interval": interval,
        }
    return {**figures, "by_alert": found}


def false_alerts(captioner: Captioner, episodes: Iterable[Episode]) -> Figures:
    """On audio without alert sounds; and how often its captions are right, by their confidence."""
    raised: Counter[str] = Counter()
    judged: list[tuple[float, bool]] = []
    hours, captioned = 0.0, []
    for episode in episodes:
        captions = _listen(captioner, episode.samples)
        hours += episode.seconds / 3600
        raised.update(name for name, _ in _alert_starts(captions))
        verdicts = [(one.confidence, _named(one) <= episode.sounds) for one in captions if one.text]
        judged += verdicts
        captioned.append(any(right for _, right in verdicts))
    count = sum(raised.values())
    bands = np.digitize([confidence for confidence, _ in judged], _CONFIDENCE_EDGES)
    groups = [
        [one for one, at in zip(judged, bands, strict=True) if at == band]
        for band in sorted({*bands})
    ]
    return {
        "hours": round(hours, 2),
        "false_alerts": count,
        "false_alerts_an_hour": {
            "value": round(count / hours, 2),
            "interval": [bound / hours for bound in poisson(count)],
        },
        "by_alert": dict(raised.most_common()),
        "scenes_with_a_right_caption": share(sum(captioned), len(captioned)),
        "right_captions": share(sum(right for _, right in judged), len(judged)),
        "right_by_mean_confidence": {
            f"{np.mean([confidence for confidence, _ in group]):.2f}": share(
                sum(right for _, right in group), len(group)
            )
            for group in groups
        },
    }


def inventions(captioner: Captioner, episodes: Iterable[Episode]) -> Figures:
    """Episodes in which some caption names a sound that is not there."""
    wrong = [
        any(not _named(one) <= episode.sounds for one in _listen(captioner, episode.samples))
        for episode in episodes
    ]
    return {"with_an_invented_sound": share(sum(wrong), len(wrong))}


def recorded_alerts(captioner: Captioner, data: DataSet) -> Figures:
    heard = {
        clip.name: tuple(name for name, _ in _alert_starts(_listen(captioner, clip.load())))
        for clip in data.clips
    }
    figures, half = _alert_shares(data, heard), unread_half(data)
    return {**figures, "unread_half": _alert_shares(half, heard)} if half.clips else figures


def _alert_shares(data: DataSet, heard: Heard) -> Figures:
    result = judge(data, heard)
    assert result and result.counts, "every clip was heard"
    return {key: share(*counts) for key, counts in result.counts.items()}


def _listen(captioner: Captioner, samples: Floats) -> list[Caption]:
    stream = captioner.stream(SAMPLE_RATE, style="brief")
    return stream.push(samples) + stream.flush()


def _named(caption: Caption) -> set[str]:
    """Of a caption in the brief style."""
    return {name.replace(" ", "_") for name in caption.text[1:-1].split(", ") if name}


def _alert_starts(captions: list[Caption]) -> list[tuple[str, float]]:
    earlier = [(), *(caption.alerts for caption in captions)]
    return [
        (alert, caption.end)
        for before, caption in zip(earlier, captions, strict=False)
        for alert in caption.alerts
        if alert not in before
    ]
