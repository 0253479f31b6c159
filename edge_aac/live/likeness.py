"""Recognising a user's own sounds by their likeness to a few examples."""

import os
from collections.abc import Sequence

import numpy as np

from edge_aac.audio import file_blocks
from edge_aac.captioner import Captioner
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import SAMPLE_RATE, STEP_SAMPLES, Floats
from edge_aac.live.ear import WINDOW, Moment
from edge_aac.live.learned import LearnedSound, model_key
from edge_aac.live.scene import RAISE_AT
from edge_aac.logistic import logit, sigmoid
from edge_aac.silence import is_silent, step_levels

MAX_EXAMPLE_SECONDS = 120

_BODY_DB = 15.0  # steps this far under the loudest are the room, not the sound
_SPECTRUM_SHARE = 0.3  # of a likeness. The network learned to ignore pitch, which marks one bell
_SPECTRUM_RANGE = 0.75  # 30 dB of log-mel: what lies lower depends on the room
_HYSTERESIS = 0.1  # the drop in likeness that takes a score from RAISE_AT to about CLEAR_AT


def fingerprint(captioner: Captioner, samples: Floats) -> Floats | None:
    """The loudest sound in `samples`, as its embedding and then its spectrum; None for silence."""
    levels = np.array(list(step_levels(samples)))
    if is_silent(levels):
        return None
    span = min(WINDOW // STEP_SAMPLES, len(levels))
    first = int(np.convolve(10 ** (levels / 10), np.ones(span), "valid").argmax())
    levels = levels[first : first + span]
    body = first + np.flatnonzero(levels >= levels.max() - _BODY_DB)
    mel = captioner.frontend(samples[body[0] * STEP_SAMPLES : (body[-1] + 1) * STEP_SAMPLES])
    spectrum = np.log10((10 ** (4 * mel)).mean(axis=0)) / 4
    spectrum = np.maximum(spectrum, spectrum.max() - _SPECTRUM_RANGE)
    return np.concatenate([captioner.backend.run(mel).embedding, spectrum - spectrum.mean()])


def fingerprint_file(captioner: Captioner, path: str | os.PathLike[str]) -> Floats:
    blocks, length = [], 0
    for block in file_blocks(path):
        blocks.append(block)
        length += len(block)
        if length > MAX_EXAMPLE_SECONDS * SAMPLE_RATE:
            raise EdgeAacError(
                f"{path}: over the limit of {MAX_EXAMPLE_SECONDS} s; cut it down to the sound"
            )
    heard = fingerprint(captioner, np.concatenate(blocks))
    if heard is None:
        raise EdgeAacError(f"{path}: it is silent")
    return heard


class Likeness:
    """Cosine similarity to the mean of each sound's examples."""

    def __init__(self, examples: Sequence[Floats], usual: Sequence[float], n_mels: int) -> None:
        """`examples` has a (count, width) array of fingerprints for each sound."""
        self._usual, self._n_mels = np.array(usual or [0], np.float32), n_mels
        means = [np.mean([self._direction(row) for row in rows], axis=0) for rows in examples]
        self._prototypes = np.stack([_unit(mean) for mean in means])

    def __call__(self, heard: Floats) -> Floats:
        """A fingerprint -> (sounds,), from -1 to 1."""
        return self._prototypes @ self._direction(heard)

    def _direction(self, heard: Floats) -> Floats:
        embedding, spectrum = np.split(heard - self._usual, [-self._n_mels])
        shares = np.sqrt([1 - _SPECTRUM_SHARE, _SPECTRUM_SHARE], dtype=np.float32)
        return np.concatenate([shares[0] * _unit(embedding), shares[1] * _unit(spectrum)])


class Matcher:
    """Scores for learned sounds, on the scale of the model's own."""

    def __init__(self, captioner: Captioner, sounds: Sequence[LearnedSound]) -> None:
        info, self._captioner = captioner.model.info, captioner
        silence = captioner.frontend(np.zeros(STEP_SAMPLES, np.float32))
        width = len(captioner.backend.run(silence).embedding) + info.frontend.n_mels
        if len(info.live.usual_fingerprint) not in (0, width):
            raise EdgeAacError(f"{captioner.model.folder}: damaged: usual_fingerprint's length")
        for sound in sounds:
            if sound.model_key != model_key(info):
                raise EdgeAacError(f"{sound.name} was learned with another model, {sound.model}")
            if len(sound.examples[0]) != width:
                raise EdgeAacError(f"the learned sound {sound.name} is damaged: learn it again")
        examples = [np.array(sound.examples, np.float32) for sound in sounds]
        self._likeness = Likeness(examples, info.live.usual_fingerprint, info.frontend.n_mels)
        self._match_at, self._count = info.live.match_at, len(sounds)

    def scores(self, moment: Moment) -> Floats:
        """(sounds,). Only the likest sound gets a score."""
        scores = np.zeros(self._count, np.float32)
        if (heard := fingerprint(self._captioner, moment.window.samples)) is not None:
            likeness = self._likeness(heard)
            margin = (likeness.max() - self._match_at) / _HYSTERESIS
            scores[likeness.argmax()] = sigmoid(logit(RAISE_AT) + 3 * margin)
        return scores


def _unit(vector: Floats) -> Floats:
    return vector / (float(np.linalg.norm(vector)) + 1e-9)
