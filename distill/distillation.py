"""Training a student on a teacher's lessons, and on the captions and sounds that are known."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from edge_aac.distill.curves import Samples
from edge_aac.distill.feed import Feed
from edge_aac.distill.perturbation import perturb
from edge_aac.distill.settings import Lesson, Schedule, StudentShape
from edge_aac.distill.shards import Columns
from edge_aac.distill.student import Student, count_slots, read_captions
from edge_aac.distill.targets import any_captions, sound_losses, to_tensor, true_sounds
from edge_aac.distill.tokenizer import Encoder, Vocabulary, build_vocabulary
from edge_aac.distill.training import SAMPLE_CLIPS, Losses, train
from edge_aac.distill.wording import Glossary
from edge_aac.distill.workspace import Job
from edge_aac.lexicon import BLANK

WORDS_WEIGHT = 0.3

_TEACHER_SHARE = 0.5  # of each sound target; the rest is the mixer's truth
_STATES_WEIGHT = 4.0


@dataclass(frozen=True)
class Course:
    feed: Feed  # of log-mel features
    glossary: Glossary
    learns: Collection[Lesson]  # from the teacher, where the clip's own answer is known too

    def vocabulary(self) -> Vocabulary:
        return build_vocabulary(self.texts(), self.glossary.phrases)

    def captioned(self, batch: Columns, lesson: Columns) -> Columns:
        """Whichever of the two holds the captions to learn."""
        if "captions" not in lesson:
            return batch
        is_bare = "sounds" not in batch and not batch["captions"][0, 0]
        return lesson if "captions" in self.learns or is_bare else batch

    def texts(self, mixed: bool = True) -> Iterator[str]:
        """The captions to learn; without `mixed`, only those of whole clips."""
        for part in self.feed.parts:
            for index in range(part.shards.count):
                records, lesson = part[index]
                if mixed or "sounds" not in records:
                    yield from self.captioned(records, lesson)["captions"].ravel().tolist()


def distil(course: Course, shape: StudentShape, schedule: Schedule, job: Job) -> Student:
    vocabulary = course.vocabulary()
    shape = shape.model_copy(update={"slots": shape.slots or count_slots(vocabulary)})
    torch.manual_seed(0)
    student = Student(shape, vocabulary.lexicon, course.glossary.labels)
    encode = Encoder(student.lexicon)
    examples = [part.lessons[0] for part in course.feed.parts if part.lessons]
    widths = [lesson["states"].shape[2] for lesson in examples if "states" in lesson]
    to_teacher = nn.Linear(student.shape.width, max(widths, default=1))

    def losses(rng: Generator) -> Losses:
        batch, lesson = course.feed.draw(rng, schedule.batch_size)
        prediction = student(perturb(to_tensor(batch["mel"])))
        captions = encode(any_captions(rng, course.captioned(batch, lesson)))
        parts = {"words": WORDS_WEIGHT * ctc_loss(prediction.token_logits, captions)}
        if targets := _sound_targets(batch, lesson, course):
            parts |= sound_losses(prediction.step_logits, prediction.clip_logits, *targets)
        if "states" in lesson and "states" in course.learns:
            guess = to_teacher(prediction.states).float()
            parts["states"] = _STATES_WEIGHT * _unlikeness(guess, to_tensor(lesson["states"]))
        return parts

    both = nn.ModuleList([student, to_teacher])
    train(both, losses, lambda: sample_captions(student, course.feed), schedule, job)
    return student


def sample_captions(student: Student, feed: Feed) -> Samples:
    clips = feed.first(SAMPLE_CLIPS)
    captions = read_captions(student(to_tensor(clips["mel"])), student.lexicon)
    return zip(clips["captions"][:, 0], captions, strict=True)


def ctc_loss(token_logits: Tensor, captions: list[list[int]]) -> Tensor:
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


def _sound_targets(batch: Columns, lesson: Columns, course: Course) -> tuple[Tensor, Tensor] | None:
    """By step and by clip: the mixer's truth, the teacher's scores, or the mean of the two."""
    truth = true_sounds(batch, len(course.glossary.labels)) if "sounds" in batch else None
    if "step_scores" not in lesson:
        return truth
    steps, clip = to_tensor(lesson["step_scores"]), to_tensor(lesson["clip_scores"])
    if truth is None:
        return steps, clip
    share = _TEACHER_SHARE if "scores" in course.learns else 0.0
    return truth[0].lerp(steps, share), truth[1].lerp(clip, share)


def _unlikeness(guess: Tensor, states: Tensor) -> Tensor:
    """An outside teacher gives one state for a whole clip, and zeros where it has none."""
    if states.shape[1] == 1:
        guess = guess.mean(dim=1, keepdim=True)
    return 1 - F.cosine_similarity(guess, states, dim=2).mean()
