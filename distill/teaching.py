"""Training the teacher on cached features, and having it label audio for the students."""

from functools import partial

import numpy as np
import torch
from numpy.random import Generator

from edge_aac.distill.curves import Samples
from edge_aac.distill.decoder import Hearing
from edge_aac.distill.feed import Feed
from edge_aac.distill.perturbation import perturb
from edge_aac.distill.settings import Schedule, TeacherShape
from edge_aac.distill.shards import Columns
from edge_aac.distill.targets import any_captions, sound_losses, to_tensor, true_sounds
from edge_aac.distill.teacher import Teacher, consensus
from edge_aac.distill.tokenizer import Encoder, build_vocabulary
from edge_aac.distill.training import SAMPLE_CLIPS, Losses, mixed_precision, train
from edge_aac.distill.tuning import tune_search
from edge_aac.distill.wording import Glossary
from edge_aac.distill.workspace import Job


def train_teacher(
    feed: Feed, glossary: Glossary, shape: TeacherShape, schedule: Schedule, job: Job
) -> Teacher:
    texts = (text for records in feed for text in records["captions"].ravel().tolist())
    vocabulary = build_vocabulary(texts, glossary.phrases)
    encode = Encoder(vocabulary.lexicon)
    sample = to_tensor(feed.first()["features"]).flatten(0, 1)  # (clips * steps, layers, width)
    torch.manual_seed(0)
    teacher = Teacher(shape, vocabulary, glossary.labels, sample.shape[2])
    teacher.layer_mix.mean.copy_(sample.mean(dim=0))
    teacher.layer_mix.std.copy_(sample.std(dim=0) + 0.01)

    def losses(rng: Generator) -> Losses:
        batch, frozen = feed.draw(rng, schedule.batch_size)
        opinions = teacher.opinions(to_tensor(frozen["features"]), perturb(to_tensor(batch["mel"])))
        captions = encode(any_captions(rng, batch))
        parts = {"words": teacher.decoder.loss(consensus(opinions), captions)}
        if "sounds" in batch:
            truth = true_sounds(batch, len(teacher.labels))
            # Judged apart, since together both would lean on whichever learns the clips by heart.
            for prefix, own in zip(("", "resnet_"), opinions, strict=False):
                found = sound_losses(own.step_logits, own.clip_logits, *truth)
                parts |= {prefix + name: loss for name, loss in found.items()}
        return parts

    def samples() -> Samples:
        clips = feed.first(SAMPLE_CLIPS)
        captions = teacher.search(_hear(teacher, clips))
        return zip(clips["captions"][:, 0], captions, strict=True)

    train(teacher, losses, samples, schedule, job)
    return teacher


@torch.inference_mode()
def tune_teacher(teacher: Teacher, validation: Feed) -> None:
    with mixed_precision():
        teacher.lexicon = tune_search(
            teacher.lexicon, validation, partial(_hear, teacher), teacher.decoder.search
        )


@torch.inference_mode()
def lesson_columns(teacher: Teacher, records: Columns) -> Columns:
    """What a student learns from: the teacher's captions, probabilities and encoder states."""
    with mixed_precision():
        hearing = _hear(teacher, records)
        captions = teacher.search(hearing)
    arrays = {
        "states": hearing.states,
        "step_scores": hearing.step_logits.sigmoid(),
        "clip_scores": hearing.clip_logits.sigmoid(),
    }
    return {
        "captions": np.array(captions)[:, None],
        **{name: values.half().cpu().numpy() for name, values in arrays.items()},
    }


def _hear(teacher: Teacher, records: Columns) -> Hearing:
    return teacher.hear(to_tensor(records["features"]), to_tensor(records["mel"]))
