"""Where INT8 loses accuracy, and which layers to keep in float because of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from edge_aac.distill.feed import Feed
from edge_aac.distill.progress import progress
from edge_aac.distill.student import Student, read_captions
from edge_aac.distill.targets import to_tensor
from edge_aac.distill.tuning import caption_quality
from edge_aac.errors import EdgeAacError
from edge_aac.quantize.recovery import token_divergence
from edge_aac.quantize.simulation import keep_in_float, weight_layers


@dataclass(frozen=True)
class LayerCost:
    """What rounding one layer, and no other, does to the float student's output."""

    name: str
    weights: int
    divergence: float  # of the slots' token probabilities, in nats a clip
    captions_changed: float  # share


@torch.inference_mode()
def rank_layers(rounded: Student, original: Student, validation: Feed) -> list[LayerCost]:
    """The most harmful layer first, on one shard of validation audio."""
    mel = to_tensor(validation.first()["mel"])
    target = original(mel)
    captions = read_captions(target, original.lexicon)
    layers, costs = weight_layers(rounded), []
    for name in progress(layers, "sensitivity", len(layers)):
        keep_in_float(rounded, set(layers) - {name})
        prediction = rounded(mel)
        pairs = zip(read_captions(prediction, rounded.lexicon), captions, strict=True)
        changed = sum(new != old for new, old in pairs) / len(captions)
        divergence = token_divergence(prediction, target).item()
        costs.append(LayerCost(name, layers[name].weight.numel(), divergence, changed))
    keep_in_float(rounded, ())
    return sorted(costs, key=lambda cost: cost.divergence, reverse=True)


def spare_layers(
    rounded: Student, original: Student, validation: Feed, ranking: Sequence[str], max_drop: float
) -> list[str]:
    """Keep the shortest start of `ranking` in float that loses at most `max_drop`."""
    floor = (1 - max_drop) * validation_quality(original, validation)
    for count in range(len(ranking) + 1):
        keep_in_float(rounded, ranking[:count])
        if validation_quality(rounded, validation) >= floor:
            return list(ranking[:count])
    raise EdgeAacError(f"this level loses more than {max_drop:.1%} even with every layer in float")


@torch.inference_mode()
def validation_quality(student: Student, validation: Feed) -> float:
    captions, references = [], []
    for records in validation:
        captions += read_captions(student(to_tensor(records["mel"])), student.lexicon)
        references += records["captions"].tolist()
    return caption_quality(captions, references)


def format_ranking(costs: Sequence[LayerCost], in_float: Sequence[str]) -> str:
    """A Markdown table."""
    rows = [
        f"| {cost.name} | {cost.weights:,} | {cost.divergence:.5f} | {cost.captions_changed:.1%} |"
        f" {'float' if cost.name in in_float else 'INT8'} |"
        for cost in costs
    ]
    header = "| Layer rounded alone | Weights | Divergence (nats) | Captions changed | Runs in |"
    return "\n".join([header, "|---|--:|--:|--:|---|", *rows, ""])
