"""How well `learn` tells apart sounds that training left out."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge_aac.audio import read_audio
from edge_aac.captioner import Captioner
from edge_aac.distill.sources.records import Entry
from edge_aac.firmware_bench.intervals import bootstrap
from edge_aac.firmware_bench.streams.detection import Figures, share
from edge_aac.frontend import Floats
from edge_aac.live.likeness import Likeness, fingerprint

WAYS = 5

_SHOTS = (5, 2)  # few left-out labels have six clips, and many have three
_DRAWS = 20  # for each clip


def learning_accuracy(captioner: Captioner, left_out: Sequence[Entry]) -> Figures:
    """Each label is a sound."""
    paths = defaultdict(list)
    for entry in left_out:
        paths[";".join(entry.labels).lower()].append(entry.path)
    sounds = []
    for clips in paths.values():
        if len(clips) > min(_SHOTS):
            heard = (fingerprint(captioner, read_audio(clip)) for clip in clips)
            sounds.append([one for one in heard if one is not None])
    return {
        f"from_{shots}_clips": _five_way(captioner, enough, shots)
        for shots in _SHOTS
        if len(enough := [np.stack(rows) for rows in sounds if len(rows) > shots]) >= WAYS
    }


def _five_way(captioner: Captioner, sounds: list[Floats], shots: int) -> Figures:
    """Each clip in turn is the query. Draws share clips, so the intervals count clips."""
    rng, live = np.random.default_rng(0), captioner.model.info.live
    accuracies, recognised = [], []
    for sound, clips in enumerate(sounds):
        others = np.delete(np.arange(len(sounds)), sound)
        outcomes = []
        for query in np.repeat(np.arange(len(clips)), _DRAWS):
            pools = [np.delete(clips, query, axis=0)]
            pools += [sounds[other] for other in rng.choice(others, WAYS - 1, replace=False)]
            examples = [rng.choice(pool, shots, replace=False) for pool in pools]
            likeness = Likeness(examples, live.usual_fingerprint, captioner.frontend.n_mels)
            scores = likeness(clips[query])
            right = scores[0] > scores[1:].max()
            outcomes.append((right, right and scores[0] >= live.match_at))
        accuracy, recognition = np.mean(outcomes, axis=0)
        accuracies.append(accuracy)
        recognised.append(recognition)
    sizes = [len(clips) for clips in sounds]
    return {
        "sounds": len(sounds),
        "mean_accuracy_over_sounds": {
            "value": round(float(np.mean(accuracies)), 3),
            "interval": bootstrap(accuracies),
        },
        "right": share(round(np.dot(accuracies, sizes)), sum(sizes)),
        "right_and_over_the_threshold": share(round(np.dot(recognised, sizes)), sum(sizes)),
    }
