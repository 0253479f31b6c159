"""Setting a model's live thresholds and confidence, on the validation split alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_aac.captioner import Captioner
from edge_aac.distill.corpus import Recording
from edge_aac.firmware_bench.streams.episodes import Episode, Episodes
from edge_aac.firmware_bench.streams.thresholds import choose_thresholds
from edge_aac.frontend import SAMPLE_RATE, Floats
from edge_aac.live.ear import WINDOW, WINDOW_HOPS, Ear
from edge_aac.live.likeness import Likeness, fingerprint
from edge_aac.live.scene import CLEAR_AT, HOLD_HOPS, Scene
from edge_aac.logistic import logit, sigmoid
from edge_aac.model import LiveTuning, Model, ModelInfo

_ALERT_EPISODES_AN_HOUR = 20  # for each alert
_NAME_AT = (0.5, 0.6, 0.7, 0.8, 0.9)
_CAPTION_PRECISION = 0.75
_UNBROKEN_SHARE = 0.9  # of alerts, that last as long as their sound does
_CLEAR_RANGE = 0.1, 0.45
_EXAMPLES = 5
_FALSE_MATCH_SHARE = 0.001  # of windows of other sounds, for one learned sound
_MIN_CAPTIONS = 30  # fewer say nothing about confidence


@dataclass(frozen=True)
class _Trace:
    """An episode as the model heard it, without its audio."""

    sounds: frozenset[str]
    scores: Floats  # (hops, labels)
    steady: list[bool]
    sounding: Floats  # (hops, labels): the part of `scores` from the alert's onset to its end
    fingerprints: list[Floats]


def calibrate(
    model: Model, recordings: Sequence[Recording], hours: float = 1.25, false_an_hour: float = 1.0
) -> Model:
    """The model with its `live` settings, unsaved. `hours` is of audio without alert sounds."""
    captioner = Captioner.load(model.folder, "cpu")
    info = model.info
    episodes = Episodes(recordings, "val")
    calm = [_trace(captioner, episode) for episode in episodes.without_alerts(hours)]
    number = max(2, round(hours * _ALERT_EPISODES_AN_HOUR))
    alerting = {
        alert: [_trace(captioner, episode) for episode in episodes.with_alert(alert, number)]
        for alert in info.thresholds
    }
    live = _tune_alerts(info.labels, alerting, calm, hours, false_an_hour)
    some_alerting = [trace for traces in alerting.values() for trace in traces[::4]]
    live = _tune_captions(replace(info, live=live), [*calm, *some_alerting])
    live = _tune_matching(captioner, live, calm, recordings)
    return model.with_info(live=live)


def _trace(captioner: Captioner, episode: Episode) -> _Trace:
    ear = Ear(captioner, SAMPLE_RATE)
    moments = [*ear.push(episode.samples), *ear.flush()]
    scores = np.stack([moment.scores for moment in moments])
    ends = np.array([moment.window.end for moment in moments]) / SAMPLE_RATE
    sounding = scores[(ends > episode.onset) & (ends < episode.offset + WINDOW / SAMPLE_RATE)]
    spaced = [] if episode.alert else [one for one in moments if not one.steady][::WINDOW_HOPS]
    heard = (fingerprint(captioner, moment.window.samples) for moment in spaced)
    steady = [moment.steady for moment in moments]
    return _Trace(
        episode.sounds, scores, steady, sounding, [one for one in heard if one is not None]
    )


def _tune_alerts(
    labels: list[str],
    alerting: dict[str, list[_Trace]],
    calm: list[_Trace],
    hours: float,
    false_an_hour: float,
) -> LiveTuning:
    if not any(alerting.values()):
        return LiveTuning()
    true, false, courses = {}, {}, {}
    for alert, traces in alerting.items():
        label = labels.index(alert)
        courses[alert] = [trace.sounding[:, label] for trace in traces]
        true[alert] = [float(course.max()) for course in courses[alert]]
        false[alert] = [float(trace.scores[:, label].max()) for trace in calm]
    raise_at = choose_thresholds(true, false, hours, false_an_hour)
    return LiveTuning(raise_at, {name: _clear_at(courses[name], raise_at[name]) for name in true})


def _clear_at(courses: list[Floats], raise_at: float) -> float:
    """The highest score under which few alerts would clear while their sound goes on."""
    rests = [
        course[(course >= raise_at).argmax() :] for course in courses if course.max() >= raise_at
    ]
    lulls = [
        sliding_window_view(rest, HOLD_HOPS).max(axis=1).min()
        for rest in rests
        if len(rest) >= HOLD_HOPS
    ]
    level = np.quantile(lulls, 1 - _UNBROKEN_SHARE) if lulls else CLEAR_AT
    return round(float(np.clip(level, *_CLEAR_RANGE)), 3)


def _tune_captions(info: ModelInfo, traces: list[_Trace]) -> LiveTuning:
    """The lowest naming score that is right often enough, then Platt scaling of its captions."""
    for name_at in _NAME_AT:
        live = replace(info.live, name_at=name_at)
        scores, right = [], []
        for trace in traces:
            scene = Scene(info.labels, info.thresholds, live)
            for hop, steady in zip(trace.scores, trace.steady, strict=True):
                if (change := scene.update(hop, steady)) and change.named:
                    scores.append(scene.weakest_score())
                    right.append(trace.sounds >= {info.labels[sound] for sound in change.named})
        if len(right) < _MIN_CAPTIONS:
            return info.live
        if np.mean(right) >= _CAPTION_PRECISION:
            break
    slope, offset = fit_confidence(scores, right)
    return replace(live, confidence_slope=slope, confidence_offset=offset)


def fit_confidence(scores: Sequence[float], right: Sequence[bool]) -> tuple[float, float]:
    """The slope and offset of a logistic regression, by Newton's method with a slight ridge."""
    inputs, weights = np.stack([logit(scores), np.ones(len(scores))], axis=1), np.zeros(2)
    for _ in range(25):
        chances = sigmoid(inputs @ weights)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + np.eye(2)
        weights += np.linalg.solve(curvature, inputs.T @ (np.array(right) - chances) - weights)
    return round(float(weights[0]), 4), round(float(weights[1]), 4)


def _tune_matching(
    captioner: Captioner, live: LiveTuning, calm: list[_Trace], recordings: Sequence[Recording]
) -> LiveTuning:
    """Learn each sound from a few recordings, and see how like them other sounds get."""
    examples: dict[str, list[Floats]] = defaultdict(list)
    for clip in recordings:
        wanted = clip.split == "val" and len(examples[clip.sound.name]) < _EXAMPLES
        if wanted and (heard := fingerprint(captioner, clip.samples())) is not None:
            examples[clip.sound.name].append(heard)
    sounds = {name: np.stack(rows) for name, rows in examples.items() if len(rows) > 2}
    windows = [(trace.sounds, heard) for trace in calm for heard in trace.fingerprints]
    if not (sounds and windows):
        return live
    usual = np.mean([heard for _, heard in windows], axis=0, dtype=float).round(4).tolist()
    likeness = Likeness(list(sounds.values()), usual, captioner.frontend.n_mels)
    others = [likeness(heard)[[name not in there for name in sounds]] for there, heard in windows]
    match_at = np.quantile(np.concatenate(others), 1 - _FALSE_MATCH_SHARE).clip(0.3, 0.99)
    return replace(live, match_at=round(float(match_at), 3), usual_fingerprint=usual)
