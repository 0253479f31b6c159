"""A recipe's training audio, and its features, made on demand and cached."""

import io
from collections import defaultdict
from collections.abc import Sequence
from contextlib import redirect_stderr
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from edge_aac.distill import group
from edge_aac.distill.corpus import Clip, Corpus, read_corpus
from edge_aac.distill.decks import Deck, clip_deck, mixture_deck
from edge_aac.distill.encoders import FrozenEncoder
from edge_aac.distill.feed import Feed, Part
from edge_aac.distill.holdout import write_test_set
from edge_aac.distill.mixer import Mixer
from edge_aac.distill.outside import OutsideTeacher
from edge_aac.distill.recipe import DataPlan
from edge_aac.distill.settings import USUAL_FRONTEND, TeacherShape
from edge_aac.distill.shards import Columns, Shards
from edge_aac.distill.workspace import Workspace, digest
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import Floats, FrontEnd

_MIN_MIXED = 0.2  # against the weight of whole clips; only mixtures teach alerts and silence

_frozen_encoder = cache(FrozenEncoder)


class Supply:
    def __init__(
        self, plan: DataPlan, data: Sequence[str], workspace: Workspace, outside: Path | None = None
    ) -> None:
        """`outside` is a table of another captioner's captions."""
        if plan.needs_recordings and not data:
            raise EdgeAacError("this recipe needs recordings: give --data (see docs/data.md)")
        self.plan, self._workspace = plan, workspace
        # The first process decodes and reports; the others then find everything cached.
        group.once(lambda: self._open(data, outside))
        if group.rank():
            with redirect_stderr(io.StringIO()):
                self._open(data, outside)

    def decks(self, split: str, mixtures: int) -> list[Deck]:
        """That many mixtures, and then the captioned and the bare clips of each source."""
        whole = self._clip_decks[split]
        recorded = sum(clip.weight for clip in self.corpus.recordings if clip.split == split)
        weight = max(recorded, _MIN_MIXED * sum(deck.weight for deck in whole)) or 1.0
        return [mixture_deck(self.mixer(split), digest(self.key, split), mixtures, weight), *whole]

    def validation_decks(self) -> list[Deck]:
        decks = self.decks("val", self.plan.validation)
        return [deck.cut(self.plan.validation) for deck in decks if deck.has_captions]

    def encoded(self, deck: Deck, shape: TeacherShape) -> Part:
        """What a teacher hears: the usual log-mel features, and its frozen encoder's."""
        mels = Shards(self._mel_folder(deck, USUAL_FRONTEND), deck.count)
        folder = self._workspace.cached("features", deck.key, shape.encoder, shape.layers)
        features = Shards(folder, deck.count)
        if features.missing():
            encoder = _frozen_encoder(shape.encoder, tuple(shape.layers))

            def prepare(index: int) -> object:
                clips, known = deck.deal(index)
                if not mels.has(index):  # mixing is the slow part, so it is done once for both
                    mels.write(index, _with_mels(clips, known, USUAL_FRONTEND))
                return encoder.prepare(clips)

            def encode(prepared: object) -> Columns:
                return {"features": encoder.encode(prepared).cpu().numpy()}

            Shards.fill(folder, deck.count, encode, f"{deck.title}, features", prepare)
        return Part(self.mels(deck, USUAL_FRONTEND), deck.weight, features)

    def mels(self, deck: Deck, frontend: FrontEnd) -> Shards:
        def prepare(index: int) -> Columns:
            return _with_mels(*deck.deal(index), frontend)

        folder = self._mel_folder(deck, frontend)
        return Shards.fill(folder, deck.count, dict, f"{deck.title}, mel", prepare)

    def feed(self, decks: Sequence[Deck], frontend: FrontEnd) -> Feed:
        return Feed([Part(self.mels(deck, frontend), deck.weight) for deck in decks])

    def validation(self, frontend: FrontEnd) -> Feed:
        return self.feed(self.validation_decks(), frontend)

    def test_set(self) -> Path:
        folder = self._workspace.cached("test", self.key, self.plan.test)
        if not group.once((folder / "captions.csv").exists):
            group.once(lambda: write_test_set(self.mixer("test"), self.plan.test, folder))
        return self._workspace.publish(folder, "test-mixtures")

    def mixer(self, split: str) -> Mixer:
        return Mixer(self.corpus.recordings, split, self.plan.seed)

    @cached_property
    def key(self) -> str:
        """Changes whenever a mixture would, and not when the recordings move."""
        recordings = self.corpus.recordings
        folders = {
            path: at for at, path in enumerate(dict.fromkeys(r.collection for r in recordings))
        }
        clips = [
            (clip.decoded.name, folders[clip.collection], clip.sound.name, clip.split, clip.weight)
            for clip in recordings
        ]
        return digest(clips, self.corpus.sounds, self.plan.seed)

    def _open(self, data: Sequence[str], outside: Path | None) -> None:
        plan, audio = self.plan, self._workspace.cache / "audio"
        self.corpus: Corpus = read_corpus(
            data, audio, plan.exclude_licences, plan.new_sounds, plan.only_licences
        )
        clips = self.corpus.clips
        self.outside = OutsideTeacher(outside, clips) if outside else None
        groups: dict[tuple[str, str, bool], list[Clip]] = defaultdict(list)
        for clip in self.outside.recaption(clips) if self.outside else clips:
            if clip.split != "test":
                groups[clip.split, clip.source, bool(clip.captions)].append(clip)
        self._clip_decks: dict[str, list[Deck]] = defaultdict(list)
        for (split, source, _), members in groups.items():
            self._clip_decks[split].append(clip_deck(source, members))

    def _mel_folder(self, deck: Deck, frontend: FrontEnd) -> Path:
        return self._workspace.cached("mel", deck.key, frontend)


def _with_mels(clips: list[Floats], known: Columns, frontend: FrontEnd) -> Columns:
    return {"mel": np.array([*map(frontend, clips)], np.float16), **known}


def fingerprint(decks: Sequence[Deck]) -> list[tuple[str, int, float]]:
    """What a result that is trained on these depends on."""
    return [(deck.key, deck.count, deck.weight) for deck in decks]
