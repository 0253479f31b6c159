"""Training the teacher on cached features, and having it label mixtures for the students."""

from itertools import chain

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from edge_aac.distill.curves import Samples
from edge_aac.distill.encoders import FrozenEncoder
from edge_aac.distill.mixer import Mixer
from edge_aac.distill.settings import Schedule, TeacherShape
from edge_aac.distill.shards import Columns, Records, Shards, shard_mixtures, truth_columns
from edge_aac.distill.sounds import load_sounds
from edge_aac.distill.targets import sound_losses, to_tensor, true_sounds
from edge_aac.distill.teacher import Teacher
from edge_aac.distill.tokenizer import build_lexicon, encode
from edge_aac.distill.training import SAMPLE_CLIPS, Losses, device, mixed_precision, train
from edge_aac.distill.workspace import Job
from edge_aac.lexicon import BLANK

_PADDING = -100


def feature_columns(mixer: Mixer, encoder: FrozenEncoder, index: int) -> Columns:
    mixtures = shard_mixtures(mixer, index)
    features = encoder([mixture.samples for mixture in mixtures])
    return {"features": features.cpu().numpy(), **truth_columns(mixtures)}


def train_teacher(shards: Shards, shape: TeacherShape, schedule: Schedule, job: Job) -> Teacher:
    lexicon = build_lexicon(chain(shards.texts("caption"), shards.texts("usual_caption")))
    sample = to_tensor(shards[0]["features"]).flatten(0, 1)  # (clips * steps, layers, width)
    torch.manual_seed(0)
    teacher = Teacher(shape, lexicon, list(load_sounds()), sample.shape[2])
    teacher.feature_mean.copy_(sample.mean(dim=0))
    teacher.feature_std.copy_(sample.std(dim=0) + 0.01)

    def losses(rng: Generator) -> Losses:
        index, rows = shards.choose(rng, schedule.batch_size)
        batch = shards[index][rows]
        captions = encode(lexicon, batch["caption"].tolist())
        wrapped = [torch.tensor([BLANK, *tokens, BLANK], device=device()) for tokens in captions]
        tokens = pad_sequence(wrapped, batch_first=True, padding_value=_PADDING)
        hearing, logits = teacher(to_tensor(batch["features"]), tokens[:, :-1].clamp(min=BLANK))
        words = F.cross_entropy(logits.mT, tokens[:, 1:], ignore_index=_PADDING)
        truth = true_sounds(batch, len(teacher.labels))
        return {"words": words, **sound_losses(hearing.step_logits, hearing.clip_logits, *truth)}

    def samples() -> Samples:
        clips = shards[0][:SAMPLE_CLIPS]
        captions = teacher.search(teacher.hear(to_tensor(clips["features"])))
        return zip(clips["caption"], captions, strict=True)

    train(teacher, losses, samples, schedule, job)
    return teacher


@torch.inference_mode()
def lesson_columns(teacher: Teacher, records: Records) -> Columns:
    """What a student learns from: the teacher's captions, probabilities and encoder states."""
    with mixed_precision():
        hearing = teacher.hear(to_tensor(records["features"]))
        captions = teacher.search(hearing)
    arrays = {
        "states": hearing.states,
        "step_scores": hearing.step_logits.sigmoid(),
        "clip_scores": hearing.clip_logits.sigmoid(),
    }
    return {
        "caption": np.array(captions),
        **{name: values.half().cpu().numpy() for name, values in arrays.items()},
    }
