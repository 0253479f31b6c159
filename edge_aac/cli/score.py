"""`edge-aac score`: any system's captions against human ones."""

import json
from pathlib import Path
from typing import Annotated

import typer

from edge_aac.terminal import say


def command(
    candidates: Annotated[Path, typer.Argument(help="CSV of file_name,caption_predicted.")],
    references: Annotated[Path, typer.Argument(help="CSV of file_name,caption_1,caption_2...")],
    as_json: Annotated[bool, typer.Option("--json", help="Print every clip's scores.")] = False,
    subset: Annotated[
        bool, typer.Option("--subset", help="Leave out references that have no candidate.")
    ] = False,
    encoder: Annotated[
        str | None,
        typer.Option(
            help="Also estimate FENSE with this encoder, such as Xenova/all-MiniLM-L6-v2."
        ),
    ] = None,
) -> None:
    """Score captions: CIDEr-D, BLEU-4, ROUGE-L, and estimates of SPICE and SPIDEr-FL."""
    from edge_aac.firmware_bench.metrics import score
    from edge_aac.firmware_bench.metrics.pairing import pair_references
    from edge_aac.firmware_bench.metrics.scores import TITLES
    from edge_aac.tables import read_candidates, read_references

    captions = read_candidates(candidates)
    ours = list(captions.values())
    theirs = pair_references(list(captions), read_references(references), subset=subset)
    scores = score(ours, theirs, encoder=encoder)
    if "cider_d" not in scores.corpus:
        say(
            "one clip alone has no CIDEr-D, and so no SPIDEr or SPIDEr-FL:"
            " CIDEr-D weighs words by how few of the other clips use them"
        )
    if as_json:
        clips = [
            {"file_name": name, **clip} for name, clip in zip(captions, scores.clips, strict=True)
        ]
        typer.echo(json.dumps({"format_version": 1, "corpus": scores.corpus, "clips": clips}))
        return
    typer.echo(f"{'Clips':<32}{len(ours):>6}")
    for key, title in TITLES.items():
        if key in scores.corpus:
            typer.echo(f"{title:<32}{scores.corpus[key]:.4f}")
