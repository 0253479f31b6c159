"""Training a student on the teacher's lessons, and on further mixtures with composed captions."""

from dataclasses import dataclass
from itertools import chain

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from edge_aac.distill.curves import Samples
from edge_aac.distill.settings import Schedule, StudentShape
from edge_aac.distill.shards import Shards
from edge_aac.distill.sounds import load_sounds
from edge_aac.distill.student import Student
from edge_aac.distill.targets import sound_losses, to_tensor, true_sounds
from edge_aac.distill.tokenizer import build_lexicon, encode
from edge_aac.distill.training import SAMPLE_CLIPS, Losses, train
from edge_aac.distill.workspace import Job
from edge_aac.lexicon import BLANK

_TEACHER_SHARE = 0.5  # of each sound target; the rest is the mixer's truth
_STATES_WEIGHT = 4.0
_WORDS_WEIGHT = 0.3


@dataclass(frozen=True)
class Course:
    mixtures: Shards  # log-mel features and the mixer's truth
    lessons: Shards  # the teacher's outputs for the first of those shards
    lesson_share: float  # of the batches


def distil(course: Course, shape: StudentShape, schedule: Schedule, job: Job) -> Student:
    lexicon = build_lexicon(
        chain(course.lessons.texts("caption"), course.mixtures.texts("usual_caption"))
    )
    torch.manual_seed(0)
    student = Student(shape, lexicon, list(load_sounds()))
    to_teacher = nn.Linear(shape.width, course.lessons[0]["states"].shape[2])

    def losses(rng: Generator) -> Losses:
        is_lesson = rng.random() < course.lesson_share
        shards = course.lessons if is_lesson else course.mixtures
        index, rows = shards.choose(rng, schedule.batch_size)
        batch = course.mixtures[index][rows]
        prediction = student(_perturb(to_tensor(batch["mel"])))
        steps, clip = true_sounds(batch, len(student.labels))
        captions, parts = batch["usual_caption"], {}
        if is_lesson:
            lesson = course.lessons[index][rows]
            captions = lesson["caption"]
            steps = steps.lerp(to_tensor(lesson["step_scores"]), _TEACHER_SHARE)
            clip = clip.lerp(to_tensor(lesson["clip_scores"]), _TEACHER_SHARE)
            guess = to_teacher(prediction.states).float()
            likeness = F.cosine_similarity(guess, to_tensor(lesson["states"]), dim=2)
            parts["states"] = _STATES_WEIGHT * (1 - likeness.mean())
        words = _ctc_loss(prediction.token_logits, encode(lexicon, captions.tolist()))
        sounds = sound_losses(prediction.step_logits, prediction.clip_logits, steps, clip)
        return {"words": _WORDS_WEIGHT * words, **sounds, **parts}

    both = nn.ModuleList([student, to_teacher])
    train(both, losses, lambda: sample_captions(student, course.mixtures), schedule, job)
    return student


def sample_captions(student: Student, mixtures: Shards) -> Samples:
    clips = mixtures[0][:SAMPLE_CLIPS]
    captions = student.read(student(to_tensor(clips["mel"])))
    return zip(clips["usual_caption"], captions, strict=True)


def _ctc_loss(token_logits: Tensor, captions: list[list[int]]) -> Tensor:
    batch, slots, _ = token_logits.shape
    total = F.ctc_loss(
        token_logits.log_softmax(dim=2).transpose(0, 1),
        torch.tensor([token for caption in captions for token in caption], dtype=torch.long),
        torch.full((batch,), slots),
        torch.tensor([len(caption) for caption in captions]),
        blank=BLANK,
        reduction="sum",
        zero_infinity=True,  # a caption longer than the slots teaches nothing
    )
    return total / batch


def _perturb(mel: Tensor) -> Tensor:
    """A random equaliser and one flattened band, so that a mixture is never seen twice alike."""
    batch, _, mels = mel.shape
    gains = 0.06 * torch.randn(batch, 1, 7, device=mel.device)  # 0.025 is 1 dB
    mel = mel + F.interpolate(gains, mels, mode="linear")
    centre, reach = torch.rand(2, batch, 1, 1, device=mel.device)
    band = (torch.linspace(0, 1, mels, device=mel.device) - centre).abs() < 0.14 * reach - 0.06
    return torch.where(band, mel.mean(dim=(1, 2), keepdim=True), mel)
