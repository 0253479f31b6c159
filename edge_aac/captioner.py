"""The Python API: audio in, captions out."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from edge_aac.audio import array_blocks, file_blocks
from edge_aac.backends import Backend, Outputs, open_backend
from edge_aac.caption import Caption
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import Floats, level_db
from edge_aac.model import Model
from edge_aac.parallel import map_on_threads
from edge_aac.segment import Reading, Segment
from edge_aac.silence import is_silent, step_levels
from edge_aac.summary import summarize
from edge_aac.timeline import follow_sounds, join_neighbours
from edge_aac.windows import Window, cut_windows

if TYPE_CHECKING:
    from edge_aac.live.learned import LearnedSound
    from edge_aac.live.stream import Stream

Source = str | os.PathLike[str] | ArrayLike


class Captioner:
    """A loaded model. It keeps nothing between calls, so threads may share one.

    A pass has three stages: `decode(backend.run(frontend(samples)))`.
    """

    def __init__(self, model: Model, backend: Backend) -> None:
        _keep_freed_memory()
        self.model = model
        self.backend = backend
        self.frontend = model.info.frontend
        labels = model.info.labels
        self._thresholds = np.array([model.info.thresholds.get(name, np.inf) for name in labels])
        self._silence = Reading("", 1.0, (), frozenset(), np.zeros(len(labels), np.float32))

    @classmethod
    def load(
        cls, model: str | os.PathLike[str] = "base", backend: str = "auto", threads: int = 1
    ) -> "Captioner":
        """`model` is a bundled name or a folder; `threads` work on each pass of the network."""
        opened = Model.open(model)
        return cls(opened, open_backend(opened, backend, threads))

    def caption(
        self, source: Source, sample_rate: float | None = None, whole: bool = False
    ) -> list[Caption]:
        """Timed captions of a file, or of samples at `sample_rate`; with `whole`, exactly one."""
        return list(self.iter_captions(source, sample_rate, whole))

    def iter_captions(
        self,
        source: Source,
        sample_rate: float | None = None,
        whole: bool = False,
        workers: int = 1,
    ) -> Iterator[Caption]:
        """The same, each as soon as it is known, with `workers` threads taking a window each.

        A truncated file gives the captions of what it holds, and then raises.
        """
        if workers < 1:
            raise EdgeAacError(f"workers must be at least 1, not {workers}")
        file = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        if file is not None and sample_rate is None:
            blocks = file_blocks(file)
        elif file is None and sample_rate is not None:
            blocks = array_blocks(source, sample_rate)  # type: ignore[arg-type]
        else:
            raise EdgeAacError("samples need a sample_rate, and a file takes none")
        faults: list[EdgeAacError] = []
        for segment in self._segments(cut_windows(_until_fault(blocks, faults)), whole, workers):
            yield segment.caption(file, self.model.info)
        if faults:
            raise faults[0]

    def stream(
        self,
        sample_rate: float,
        alerts: Collection[str] | None = None,
        mute: Collection[str] = (),
        style: Literal["full", "brief"] = "full",
        learned: Sequence["LearnedSound"] = (),
    ) -> "Stream":
        """Live captions of one input, for one thread.

        `alerts` replaces the model's alerts and the `learned` sounds as what raises an alert.
        Sounds in `mute` are never mentioned.
        """
        from edge_aac.live.stream import Stream  # here, so that captioning files starts sooner

        return Stream(self, sample_rate, alerts, mute, style, learned)

    def hear(self, window: Window) -> Segment:
        """One pass over a window."""
        level = level_db(window.samples)
        if is_silent(chain([level], step_levels(window.samples))):  # the first usually decides
            return Segment(window.start, window.end, level, self._silence)
        outputs = self.backend.run(self.frontend(window.samples))
        return Segment(window.start, window.end, level, self.decode(outputs), outputs.step_scores)

    def decode(self, outputs: Outputs) -> Reading:
        lexicon = self.model.info.lexicon
        tokens, probability = lexicon.decode(
            outputs.token_ids, outputs.token_log_probs, outputs.clip_scores
        )
        return Reading(
            text=lexicon.text(tokens),
            probability=probability,
            named=lexicon.named(tokens),
            alerts=frozenset(np.flatnonzero(outputs.clip_scores >= self._thresholds).tolist()),
            scores=outputs.clip_scores,
        )

    def _segments(self, windows: Iterator[Window], whole: bool, workers: int) -> Iterator[Segment]:
        first = next(windows)
        windows = chain([first], windows)
        workers = 1 if first.alone else workers
        if not whole:
            parts = map_on_threads(partial(follow_sounds, hear=self.hear), windows, workers)
            yield from join_neighbours(chain.from_iterable(parts))
        elif first.alone:
            yield self.hear(first)
        else:
            heard = map_on_threads(lambda window: (window, self.hear(window)), windows, workers)
            yield summarize(heard, self.hear)


def _keep_freed_memory() -> None:
    """Stop glibc from returning each pass's arrays to the system, only to fault them in again.

    It keeps up to twice the largest block that was ever freed (see M_MMAP_THRESHOLD in mallopt).
    This block is never touched, so it costs nothing; without it the front end is much slower.
    """
    np.empty(2**23, np.uint8)


def _until_fault(blocks: Iterator[Floats], faults: list[EdgeAacError]) -> Iterator[Floats]:
    """End at a fault as at the end of the file, and note it; raise one that comes at once."""
    yield next(blocks)
    try:
        yield from blocks
    except EdgeAacError as error:
        faults.append(error)
