"""A recipe's mixtures, made on demand and cached."""

import os
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

from edge_aac.distill import group
from edge_aac.distill.corpus import Recording, read_corpus
from edge_aac.distill.encoders import FrozenEncoder
from edge_aac.distill.holdout import write_test_set
from edge_aac.distill.mixer import Mixer
from edge_aac.distill.recipe import DataPlan
from edge_aac.distill.settings import TeacherShape
from edge_aac.distill.shards import Columns, Shards, count_shards, mel_columns
from edge_aac.distill.sounds import load_sounds
from edge_aac.distill.teaching import feature_columns
from edge_aac.distill.workspace import Workspace, digest
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import FrontEnd


class Supply:
    def __init__(self, plan: DataPlan, data: Path | None, workspace: Workspace) -> None:
        if plan.needs_recordings and data is None:
            raise EdgeAacError(
                "this recipe needs recordings: give --data, a folder with labels.csv"
            )
        self.plan, self._data, self._workspace = plan, data, workspace

    @cached_property
    def recordings(self) -> list[Recording]:
        if self._data is None:
            return []
        cache, excluded = self._workspace.cache / "audio", self.plan.exclude_licences
        return read_corpus([str(self._data)], cache, excluded, new_sounds=False).recordings

    @cached_property
    def key(self) -> str:
        """Changes whenever a mixture would."""
        clips = [
            (
                clip.decoded.name,
                os.path.relpath(clip.collection, self._data),
                clip.sound.name,
                clip.split,
            )
            for clip in self.recordings
        ]
        return digest(clips, load_sounds(), self.plan.seed)

    def features(self, shape: TeacherShape) -> Shards:
        """The frozen encoder's features of the mixtures that the teacher trains on and labels."""
        encoder = cache(lambda: FrozenEncoder(shape.encoder, shape.layers))
        folder = self._workspace.cached("features", self.key, shape.encoder, shape.layers)
        mixer = self._mixer("train")
        return _fill(
            folder, self.plan.lessons, lambda index: feature_columns(mixer, encoder(), index)
        )

    def mels(self, split: str, frontend: FrontEnd, clips: int) -> Shards:
        folder = self._workspace.cached(f"{split}-mels", self.key, frontend)
        mixer = self._mixer(split)
        return _fill(folder, clips, lambda index: mel_columns(mixer, frontend, index))

    def validation(self, frontend: FrontEnd) -> Shards:
        return self.mels("val", frontend, self.plan.validation)

    def test_set(self) -> Path:
        folder = self._workspace.cached("test", self.key, self.plan.test)
        if not group.once((folder / "captions.csv").exists):
            group.once(lambda: write_test_set(self._mixer("test"), self.plan.test, folder))
        return self._workspace.publish(folder, "test-mixtures")

    def _mixer(self, split: str) -> Mixer:
        return Mixer(self.recordings, split, self.plan.seed)


def _fill(folder: Path, clips: int, make: Callable[[int], Columns]) -> Shards:
    title = folder.name.rpartition("-")[0]
    return Shards.fill(folder, count_shards(clips), make, title)
