"""`edge-aac learn`."""

from typing import Annotated

import typer

from edge_aac.cli.model_options import BackendOption, ModelOption, SoundsFolder, load_captioner
from edge_aac.terminal import say


def command(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Such as my_doorbell.")] = None,
    files: Annotated[
        list[str] | None, typer.Argument(metavar="FILE...", help="Three to five recordings of it.")
    ] = None,
    show: Annotated[bool, typer.Option("--list", help="List the learned sounds.")] = False,
    remove: Annotated[str | None, typer.Option(metavar="NAME", help="Forget a sound.")] = None,
    sounds: SoundsFolder = None,
    model: ModelOption = "base",
    backend: BackendOption = "auto",
) -> None:
    """Teach `listen` one of your own sounds, from a few recordings."""
    if [name is not None, show, remove is not None].count(True) != 1 or (name and not files):
        raise typer.BadParameter("give a NAME and its recordings, or --list, or --remove NAME")
    from edge_aac.live.learned import Library
    from edge_aac.live.likeness import fingerprint_file
    from edge_aac.writers import printable

    library = Library(sounds)
    if remove is not None:
        library.remove(remove)
    elif name is not None:
        captioner = load_captioner(model, backend)
        examples = [fingerprint_file(captioner, file).tolist() for file in files or ()]
        count = len(library.add(name, captioner.model.info, examples).examples)
        say(f"`listen` now alerts on {name} (recordings: {count})")
    else:
        for sound in library.sounds():
            print(
                printable(f"{sound.name}  recordings: {len(sound.examples)}  model: {sound.model}")
            )
