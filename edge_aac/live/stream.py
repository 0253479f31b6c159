"""`Captioner.stream()`: chunks in, and a caption out whenever something changes."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
from numpy.typing import ArrayLike

from edge_aac.caption import Caption
from edge_aac.captioner import Captioner
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import SAMPLE_RATE, level_db
from edge_aac.lexicon import BLANK
from edge_aac.live.ear import Ear, Moment
from edge_aac.live.learned import LearnedSound
from edge_aac.live.likeness import Matcher
from edge_aac.live.scene import Change, Scene, confidence
from edge_aac.segment import Reading, Segment, to_seconds
from edge_aac.writers import label_words


class Stream:
    """Each caption holds until the next one. Its times are those of the window just heard."""

    def __init__(
        self,
        captioner: Captioner,
        sample_rate: float,
        alerts: Collection[str] | None,
        mute: Collection[str],
        style: str,
        learned: Sequence[LearnedSound],
    ) -> None:
        if style not in ("full", "brief"):
            raise EdgeAacError(f"no style {style!r}: choose full or brief")
        if isinstance(alerts, str) or isinstance(mute, str):
            raise EdgeAacError("alerts and mute each take a list of sounds, not a string")
        info, own = captioner.model.info, [sound.name for sound in learned]
        self._info = replace(info, labels=[*info.labels, *own])
        self._alerts = [*info.thresholds, *own] if alerts is None else alerts
        _check_names([*self._alerts, *mute], self._info.labels)
        self._audible = np.array([name not in mute for name in self._info.labels], np.float32)
        self._captioner, self._brief = captioner, style == "brief"
        self._matcher = Matcher(captioner, learned) if learned else None
        self._ear = Ear(captioner, sample_rate)
        self._scene = Scene(self._info.labels, self._alerts, info.live)
        self._latest: Caption | None = None

    def push(self, chunk: ArrayLike) -> list[Caption]:
        """The next samples, of any length: (samples,) or (samples, channels)."""
        return [caption for moment in self._ear.push(chunk) if (caption := self._follow(moment))]

    def flush(self) -> list[Caption]:
        """End the input: hear what is left, and clear any alert. Pushing more starts afresh."""
        moments = list(self._ear.flush())
        captions = [self._follow(moment, last=moment is moments[-1]) for moment in moments]
        captions.append(self.closing_line(self._latest))
        self._scene, self._latest = Scene(self._info.labels, self._alerts, self._info.live), None
        return [caption for caption in captions if caption]

    def closing_line(self, latest: Caption | None) -> Caption | None:
        """What clears the alerts of `latest`, if any. It hears nothing, so it has no length."""
        if not (latest and latest.alerts):
            return None
        now = to_seconds(self._ear.position)
        return replace(latest, start=now, end=now, text="", confidence=0.0, sounds=(), alerts=())

    def skip(self, seconds: float) -> None:
        """Account for audio that was lost, so that later times stay true."""
        self._ear.position += round(seconds * SAMPLE_RATE)

    def _follow(self, moment: Moment, last: bool = False) -> Caption | None:
        scores = moment.scores
        if self._matcher:
            scores = np.concatenate([scores, self._matcher.scores(moment)])
        scores = scores * self._audible
        change = self._scene.update(scores, moment.steady, last)
        if change is None:
            return None
        if change.named:
            sureness = confidence(self._scene.weakest_score(), self._info.live)
        else:
            sureness = 1 - confidence(float(scores.max()), self._info.live)
        scores = np.maximum(scores, self._scene.peaks)
        reading = Reading(self._word(change, moment), sureness, change.named, change.alerts, scores)
        window = moment.window
        segment = Segment(window.start, window.end, level_db(window.samples), reading)
        self._latest = replace(segment.caption(None, self._info), confidence=round(sureness, 3))
        return self._latest

    def _word(self, change: Change, moment: Moment) -> str:
        """The network's own sentence, unless it names more or fewer sounds than are sure."""
        if self._brief:
            names = ", ".join(self._name(sound) for sound in change.named)
            return f"[{names}]" if names else ""
        if moment.outputs and change.named:
            reading = self._captioner.decode(moment.outputs)
            if set(reading.named) == set(change.named):
                return reading.text
        return " and ".join(map(self._clause, change.named))

    def _name(self, sound: int) -> str:
        return label_words(self._info.labels[sound])

    def _clause(self, sound: int) -> str:
        lexicon = self._info.lexicon
        openings = (token for token in lexicon.follows[BLANK] if lexicon.sounds[token] == sound)
        return next((lexicon.tokens[token] for token in openings), self._name(sound))


def _check_names(names: Sequence[str], labels: Sequence[str]) -> None:
    for name in names:
        if name not in labels:
            close = ", ".join(get_close_matches(name, labels, cutoff=0.4))
            raise EdgeAacError(
                f"no sound {name!r}" + (f"; the nearest are {close}" if close else "")
            )
