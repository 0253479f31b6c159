"""Adding a user's sounds and captions to a trained student, which keeps what it knew.

A few minutes of recordings hold none of most sounds. Layers that are trained on them forget those,
and outputs that are trained freely learn that whatever sounds real is the new sound. So only the
output rows of the user's sounds learn, each held near its start and set against phantoms.
"""

import math
from collections.abc import Collection, Sequence

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from edge_aac.distill.corpus import Recording
from edge_aac.distill.decks import Deck, clip_deck
from edge_aac.distill.distillation import WORDS_WEIGHT, Course, ctc_loss, sample_captions
from edge_aac.distill.perturbation import perturb
from edge_aac.distill.phantoms import phantom_states
from edge_aac.distill.settings import Schedule
from edge_aac.distill.student import Prediction, Student
from edge_aac.distill.targets import any_captions, sound_losses, to_tensor, true_sounds
from edge_aac.distill.tokenizer import Encoder, Splitter, build_vocabulary, plain_caption
from edge_aac.distill.training import Losses, device, train
from edge_aac.distill.wording import Glossary
from edge_aac.distill.workspace import Job
from edge_aac.errors import EdgeAacError
from edge_aac.lexicon import NO_SOUND, Lexicon

MAX_CAPTIONS = 1_000

# These trade finding a new sound against naming it wrongly; see docs/training.md.
_PHANTOM_WEIGHT = 4.5
_SOUND_ANCHOR = 0.03
_TOKEN_ANCHOR = 0.04
_CAPTION_SHARE = 0.2  # a caption's own sound counts as if it filled this much of the audio
_HEARD_LOGIT = 3.0
_LOUD_DB = 20.0  # a clip's caption is about the steps that are this near to its loudest


def check_captions(decks: Sequence[Deck]) -> None:
    clips = [clip for deck in decks for clip in deck.window_clips()]
    count = len({plain_caption(text) for clip in clips for text in clip.captions})
    count += sum(not clip.captions for clip in clips)  # a teacher will caption each window
    if count > MAX_CAPTIONS:
        raise EdgeAacError(
            f"fine-tuning learns each caption whole, and --data gives {count:,}; the limit is"
            f" {MAX_CAPTIONS:,}. Train a student from nothing, as the clotho recipe does"
        )


def unlabelled(decks: Sequence[Deck], recordings: Sequence[Recording]) -> list[Deck]:
    """Without the clips that have a label too: it teaches more, and a caption would rival it."""
    labelled = {recording.path for recording in recordings}
    parts = (
        (deck.title, [*dict.fromkeys(c for c in deck.window_clips() if c.path not in labelled)])
        for deck in decks
    )
    return [clip_deck(title, clips) for title, clips in parts if clips]


def fine_tune(
    start: Student, course: Course, recorded: Collection[int], schedule: Schedule, job: Job
) -> Student:
    """`recorded` are the sounds that the course has recordings of."""
    glossary = _with_captions(course, start.lexicon.tokens)
    own = {*recorded, *range(len(course.glossary.labels), len(glossary.labels))}
    student = _grown(start, _lexicon(start.lexicon, course, glossary, own), glossary.labels)
    sounds, tokens = student.sound_head, student.token_head
    index = torch.arange(len(student.labels), device=device())
    is_caption = index >= len(course.glossary.labels)
    free = torch.isin(index, index.new_tensor([*own]))
    free_tokens = free[tokens.sounds] & tokens.names_sound.bool()
    free_tokens[len(start.lexicon.tokens) :] = True
    student.requires_grad_(False)
    sound_drift = _Rows(sounds.steps, free)
    token_drift = _Rows(tokens.tokens, free_tokens)
    encode = Encoder(student.lexicon)

    def losses(rng: Generator) -> Losses:
        student.eval()  # its batch norms keep their statistics
        batch, lesson = course.feed.draw(rng, schedule.batch_size)
        mel = to_tensor(batch["mel"])
        prediction = student(perturb(mel))
        captions = encode(any_captions(rng, course.captioned(batch, lesson)))
        if "sounds" in batch:
            taught, taught_tokens = free, free_tokens
            steps, heard = true_sounds(batch, len(index))
            found = prediction.step_logits, prediction.clip_logits, steps, heard
            parts = sound_losses(*(part[..., free] for part in found)) if free.any() else {}
        else:
            # Only mixtures speak for a labelled sound, so only they count against it.
            taught, taught_tokens = is_caption, is_caption[tokens.sounds]
            named = [[*student.lexicon.named(tuple(caption))] for caption in captions]
            heard = torch.stack([torch.isin(index, index.new_tensor(row)) for row in named]).float()
            # Other clips are no negatives for a caption: it may be true of them too.
            misses = F.softplus(-prediction.step_logits) * (heard * is_caption)[:, None]
            miss = misses.sum(dim=2)[_loud_steps(mel, misses.shape[1])].mean()
            parts = {"captioned": _CAPTION_SHARE * is_caption.sum() * miss}
        gates = torch.where(free, _HEARD_LOGIT * heard, prediction.clip_logits)
        return {
            **parts,
            "words": WORDS_WEIGHT * ctc_loss(_gated(student, prediction, gates), captions),
            "phantoms": _PHANTOM_WEIGHT * _phantom_loss(start, student, prediction.states, taught),
            "drift": _SOUND_ANCHOR * sound_drift(taught)
            + _TOKEN_ANCHOR * token_drift(taught_tokens),
        }

    train(student, losses, lambda: sample_captions(student, course.feed), schedule, job)
    return student


class _Rows:
    """Lets only some of a layer's rows learn. Called, it gives how far some have gone."""

    def __init__(self, layer: torch.nn.Linear, free: Tensor) -> None:
        self._weight, self._first = layer.weight, layer.weight.detach().clone()
        layer.requires_grad_(True)
        layer.weight.register_hook(lambda grad: grad * free[:, None])  # type: ignore[no-untyped-call]
        layer.bias.register_hook(lambda grad: grad * free)  # type: ignore[no-untyped-call]

    def __call__(self, rows: Tensor) -> Tensor:
        return (self._weight - self._first)[rows].square().sum()


def _with_captions(course: Course, known: Collection[str]) -> Glossary:
    """Each caption becomes one token, which names a sound of its own.

    Single words would need the blocks to learn, and no score would hold them back.
    """
    labels, phrases = list(course.glossary.labels), dict(course.glossary.phrases)
    for text in sorted(set(course.texts(mixed=False)).difference(known)):
        if phrases.get(text, NO_SOUND) == NO_SOUND:
            name = text.replace(" ", "_")
            if name not in labels:
                labels.append(name)
            phrases[text] = labels.index(name)
    return Glossary(labels, phrases)


def _lexicon(start: Lexicon, course: Course, glossary: Glossary, own: Collection[int]) -> Lexicon:
    """A new phrase for a sound that is not the user's own would only unsettle the old ones."""
    split = Splitter([*glossary.phrases, *start.tokens])
    others = {text for text, sound in glossary.phrases.items() if sound not in (NO_SOUND, *own)}
    unwanted = others.difference(start.tokens, course.texts(mixed=False))
    texts = (text for text in course.texts() if unwanted.isdisjoint(split(text)))
    return build_vocabulary(texts, glossary.phrases, start).lexicon


@torch.no_grad()
def _grown(start: Student, lexicon: Lexicon, labels: list[str]) -> Student:
    """A copy with more rows. A new sound starts unheard, and a new token as the average phrase."""
    torch.manual_seed(0)
    student = Student(start.shape, lexicon, labels).to(device())
    for layer in (student.sound_head.steps, student.sound_head.clip):
        layer.weight.mul_(0.01)  # a row of zeros would have no INT8 scale
    is_phrase = start.token_head.names_sound.bool()
    for old, new in zip(
        start.token_head.parameters(), student.token_head.parameters(), strict=True
    ):
        new[:] = old[is_phrase].mean(dim=0)
    for old, new in zip(start.state_dict().values(), student.state_dict().values(), strict=True):
        new[tuple(map(slice, old.shape))] = old
    return student


def _gated(student: Student, prediction: Prediction, clip_logits: Tensor) -> Tensor:
    """The token logits, had the sound head given `clip_logits`.

    Trained beside its sound's own cautious score, a token would learn to outshout that score.
    """
    head, nothing = student.token_head, torch.zeros_like(prediction.states[:, :1])
    change = head(nothing, clip_logits) - head(nothing, prediction.clip_logits)
    logits: Tensor = prediction.token_logits + change
    return logits


def _phantom_loss(start: Student, student: Student, states: Tensor, free: Tensor) -> Tensor:
    """On other sounds, old rows should say what they did before, and new ones nothing."""
    phantoms = phantom_states(start, states)
    with torch.no_grad():
        before = start.sound_head.steps(phantoms).float().sigmoid()
    wanted = F.pad(before, (0, len(free) - before.shape[1]))
    found = student.sound_head.steps(phantoms).float()
    costs = F.binary_cross_entropy_with_logits(found, wanted, reduction="none")
    return costs[:, free].sum(dim=1).mean()


def _loud_steps(mel: Tensor, steps: int) -> Tensor:
    """(batch, steps). One unit of log-mel is 40 dB."""
    nepers = math.log(10) / 10  # in one dB of power
    level_db = (40 * nepers * mel).reshape(len(mel), steps, -1).logsumexp(dim=2) / nepers
    return level_db >= level_db.amax(dim=1, keepdim=True) - _LOUD_DB
