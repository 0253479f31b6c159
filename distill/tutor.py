"""A build's teacher, whether the recipe's own, a given one or an outside one, and its lessons."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from edge_aac.distill import group
from edge_aac.distill.decks import Deck
from edge_aac.distill.encoders.resnet import resnet_checkpoint
from edge_aac.distill.feed import Feed
from edge_aac.distill.recipe import TeacherPlan
from edge_aac.distill.settings import TeacherShape
from edge_aac.distill.shards import Shards
from edge_aac.distill.sources.checksums import TRAINED_ON
from edge_aac.distill.supply import Supply, fingerprint
from edge_aac.distill.teaching import lesson_columns, train_teacher, tune_teacher
from edge_aac.distill.weights import Saved, load_teacher
from edge_aac.distill.wording import Glossary
from edge_aac.distill.workspace import Workspace
from edge_aac.errors import EdgeAacError


class Tutor:
    def __init__(
        self, plan: TeacherPlan | None, given: Path | None, supply: Supply, workspace: Workspace
    ) -> None:
        """`given` is a trained teacher's folder."""
        self._plan = None if given or supply.outside else plan
        self._given, self._supply, self._workspace = given, supply, workspace
        self.has_network = bool(given or self._plan)
        if given and Saved(given, "teacher").description()["labels"] != [*supply.corpus.sounds]:
            raise EdgeAacError(f"{given} knows other sounds than sounds.toml and --data have")
        self._decks = supply.decks("train", supply.plan.lessons)
        knows_more = supply.corpus.recordings or any(deck.has_captions for deck in self._decks[1:])
        bare = [deck.title for deck in self._decks if not deck.has_captions]
        if bare and not (given or (self._plan and knows_more)):
            raise EdgeAacError(
                f"{bare[0]} has audio with no label or caption, and no teacher here could caption"
                " it: give --teacher, or a recipe with a teacher and --data for it to learn from"
            )

    @cached_property
    def saved(self) -> Saved:
        if self._given:
            return Saved(self._given, "teacher")
        if not (plan := self._plan):
            raise EdgeAacError("this recipe has no teacher to train")
        supply, decks = self._supply, [deck for deck in self._decks if deck.has_captions]
        inputs, held_out = (fingerprint(decks), plan), supply.validation_decks()
        saved = Saved(self._workspace.cached("teacher", *inputs, fingerprint(held_out)), "teacher")
        if not group.once(saved.exists):
            if plan.shape.resnet:  # a slip in its name should not wait for hours of features
                resnet_checkpoint(plan.shape.resnet)
            feed, validation = (
                Feed([supply.encoded(deck, plan.shape) for deck in part])
                for part in (decks, held_out)
            )
            job = self._workspace.job("teacher", *inputs)
            teacher = train_teacher(feed, self.glossary(), plan.shape, plan.schedule, job)
            group.once(lambda: tune_teacher(teacher, validation))
            provenance = {TRAINED_ON: supply.corpus.trained_on}
            group.once(lambda: saved.write(teacher, provenance=provenance))
        return Saved(self._workspace.publish(saved.folder, "teacher"), "teacher")

    def glossary(self, also: Sequence[int] = ()) -> Glossary:
        """Of the sounds that mixtures hold, those that a given teacher names, and `also`."""
        taught = {*also, *(sound.index for sound in self._supply.mixer("train").sounds)}
        if self._given:
            taught.update(self.saved.description()["lexicon"]["sounds"])
        return Glossary.of(self._supply.corpus.sounds, taught)

    def provenance(self) -> dict[str, Any]:
        if outside := self._supply.outside:
            return {"teacher_sha256": outside.checksum}
        if not self.has_network:
            return {}
        description = self.saved.description()
        return {
            **description["provenance"],
            "teacher_encoder": description["shape"]["encoder"],
            "teacher_sha256": self.saved.checksum,
        }

    def lessons(self, deck: Deck) -> Shards | None:
        outside = self._supply.outside
        if outside and outside.width and not deck.is_mixed:
            folder = self._workspace.cached("lessons", deck.key, outside.checksum)
            return Shards.fill(
                folder, deck.count, lambda at: outside.lesson_columns(deck.windows[at]), "lessons"
            )
        if not self.has_network:
            return None
        teacher = cache(partial(load_teacher, self.saved.folder))  # only if a shard is missing
        encoded = self._supply.encoded(deck, TeacherShape(**self.saved.description()["shape"]))
        folder = self._workspace.cached("lessons", deck.key, self.saved.checksum)
        return Shards.fill(
            folder, deck.count, lambda at: lesson_columns(teacher(), encoded.joined(at)), "lessons"
        )
