"""Clotho, AudioCaps, MACS and ESC-50, as their publishers and aac-datasets lay them out."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_aac.distill.sounds import sound_name
from edge_aac.distill.sources.folders import SPLIT_NAMES, AudioFolder
from edge_aac.distill.sources.records import Entry, Problems
from edge_aac.errors import EdgeAacError, needs_extra
from edge_aac.tables import FILE_NAME, has_columns, read_rows

CLOTHO_SUBSETS = ("development", "validation", "evaluation")
MAX_SCRAPED_SECONDS = 12  # AudioCaps describes ten; more means that the video was not cut

_CLOTHO_TABLE = re.compile(rf"clotho_captions_({'|'.join(CLOTHO_SUBSETS)})\.csv")
_AUDIOCAPS_COLUMNS = ("youtube_id", "start_time", "caption")
# ID, ID_30, ID_30.000_40.000 or ID_30000_40000. Many tools put a Y before it.
_YOUTUBE_CLIP = re.compile(r"([\w-]{11})(?:[_-](\d+(?:\.\d+)?)(?:[_-]\d+(?:\.\d+)?)?)?")


@dataclass(frozen=True)
class Publication:
    title: str
    terms: str
    read: Callable[[Path, AudioFolder, Problems], Iterator[Entry]]
    scraped: bool = False


def publication_of(table: Path) -> Publication | None:
    if _CLOTHO_TABLE.fullmatch(table.name):
        return CLOTHO
    if known := {"esc50.csv": ESC50, "macs.yaml": MACS}.get(table.name.lower()):
        return known
    is_audiocaps = has_columns(table, _AUDIOCAPS_COLUMNS) and not has_columns(table, [FILE_NAME])
    return AUDIOCAPS if is_audiocaps else None


def split_in_name(table: Path) -> str:
    """From a name such as val.csv or audiocaps_train.csv."""
    words = re.findall("[a-z]+", table.stem.lower())
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), "")


def _clotho(table: Path, audio: AudioFolder, problems: Problems) -> Iterator[Entry]:
    subset = table.stem.rpartition("_")[2]
    metadata = table.with_name(f"clotho_metadata_{subset}.csv")
    if not metadata.is_file():
        raise EdgeAacError(f"{metadata} does not exist; it has each clip's licence and origin")
    columns = ["file_name", "sound_id", "license"]
    facts = {row["file_name"]: row for row in read_rows(metadata, columns, "latin-1", problems.add)}
    others, seen = set(CLOTHO_SUBSETS) - {subset}, set()
    for row in read_rows(table, ["file_name", "caption_1"], report=problems.add):
        with problems.gather():
            name = row.filled("file_name")
            if name not in facts:
                raise row.error(f"{name} has no row in {metadata.name}")
            if name in seen:
                raise row.error(f"a second row of captions for {name!r}")
            seen.add(name)
            files = [file for file in audio.named(name) if file.parent.name not in others]
            files.sort(key=lambda file: subset not in file.parent.name)
            sound_id = facts[name]["sound_id"]  # "Not found" for a few
            yield Entry(
                files[0] if files else audio.root / subset / name,
                name,
                row.where,
                table,
                captions=tuple(row.captions()),
                split=SPLIT_NAMES[subset],
                origin=f"freesound:{sound_id}" if sound_id.isdigit() else "",
                licence=facts[name]["license"],
            )


def _audiocaps(table: Path, audio: AudioFolder, problems: Problems) -> Iterator[Entry]:
    if not (split := split_in_name(table)):
        raise EdgeAacError(f"{table}: an AudioCaps table needs train, val or test in its name")
    cuts = _youtube_cuts(audio.files)
    entries: dict[str, Entry] = {}
    for row in read_rows(table, _AUDIOCAPS_COLUMNS, report=problems.add):
        with problems.gather():
            video, start = row.filled("youtube_id"), row.filled("start_time")
            if not start.replace(".", "", 1).isdecimal():
                raise row.error(f"start_time is {start!r}, which is no number of seconds")
            # A file with no start in its name may be the whole video, so it comes last.
            key, starts = f"{video}_{start}", (float(start), 1_000 * float(start), None)
            if key not in entries:
                files = (file for at in starts for file in cuts.get((video, at), ()))
                path = next(files, audio.root / f"{key}.flac")
                entries[key] = Entry(
                    path, path.name, row.where, table, split=split, origin=f"youtube:{video}"
                )
            entries[key].captions += (row.caption("caption"),) if row["caption"] else ()
    yield from entries.values()


def _youtube_cuts(files: Sequence[Path]) -> dict[tuple[str, float | None], list[Path]]:
    """The files by the video and the start that their names give."""
    cuts = defaultdict(list)
    for file in files:
        for stem in {file.stem, file.stem.removeprefix("Y")}:
            if match := _YOUTUBE_CLIP.fullmatch(stem):
                cuts[match[1], float(match[2]) if match[2] else None].append(file)
    return cuts


def _macs(table: Path, audio: AudioFolder, problems: Problems) -> Iterator[Entry]:
    with needs_extra("bench"):
        import yaml

    try:
        items = yaml.load(table.read_bytes(), yaml.BaseLoader)["files"]  # every value stays text
    except yaml.YAMLError as error:
        raise EdgeAacError(f"{table}: not YAML: {' '.join(str(error).split())}") from error
    except (KeyError, TypeError) as error:
        raise EdgeAacError(f"{table}: has no list of files; download it again") from error
    seen = set()
    for number, item in enumerate(items, 1):
        where = f"{table}, file {number}"
        try:
            name = item["filename"].strip()
            sentences = [" ".join(note["sentence"].split()) for note in item["annotations"]]
        except (KeyError, TypeError, AttributeError):
            problems.add(f"{where}: needs a filename, and annotations that each have a sentence")
            continue
        if name in seen:
            problems.add(f"{where}: {name} is listed twice")
        seen.add(name)
        path = next(iter(audio.named(name)), audio.root / "audio" / name)
        # A name is scene-city-location-segment-device, and a location's segments sound alike.
        origin = "tau:" + "-".join(name.split("-")[1:3]) if name.count("-") == 4 else ""
        yield Entry(path, name, where, captions=tuple(filter(None, sentences)), origin=origin)


def _esc50(table: Path, audio: AudioFolder, problems: Problems) -> Iterator[Entry]:
    columns = ["file_name", "fold", "category", "esc10", "src_file"]
    for row in read_rows(table, columns, report=problems.add):
        with problems.gather():
            name = row.filled("file_name")
            if (fold := row["fold"].removesuffix(".0")) not in set("12345"):
                raise row.error(f"fold is {row['fold']!r}; ESC-50's are 1 to 5")
            yield Entry(
                next(iter(audio.named(name)), audio.root / "audio" / name),
                name,
                row.where,
                table,
                labels=(sound_name([row.filled("category")]),),  # sounds.toml maps all 50
                split="test" if fold == "5" else "train",
                origin=f"freesound:{row.filled('src_file')}",
                licence="CC BY 3.0" if row["esc10"].lower() == "true" else "CC BY-NC 3.0",
            )


CLOTHO = Publication(
    "Clotho",
    "Clotho, by Drossos, Lipping and Virtanen (2020). The captions are for non-commercial use with"
    " attribution (Tampere University); each clip has its own Freesound licence",
    _clotho,
)
AUDIOCAPS = Publication(
    "AudioCaps",
    "AudioCaps, by Kim et al. (2019). For academic use; the audio's rights stay with its uploaders",
    _audiocaps,
    scraped=True,
)
MACS = Publication(
    "MACS",
    "MACS, by Martín-Morató and Mesaros (2021), on TAU Urban Acoustic Scenes 2019. Each has a"
    " licence file of its own: read both before any commercial use",
    _macs,
)
ESC50 = Publication(
    "ESC-50", "ESC-50, by Piczak (2015). CC BY-NC 3.0; its ESC-10 subset is CC BY 3.0", _esc50
)
