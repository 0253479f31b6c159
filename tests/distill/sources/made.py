"""Small folders of recordings, for the tests of `--data`."""

import zlib

import numpy as np

from edge_aac.distill.corpus import read_corpus
from tests.media import write_wav


def record(folder, *names, seconds=0.1):
    """Each file gets noise of its own, which depends on the name alone."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        write_wav(folder / name, rng.normal(0, 0.1, round(seconds * 16_000)))


def table(path, *lines, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding=encoding)
    return path


def read(tmp_path, *data, **options):
    return read_corpus(list(map(str, data)), tmp_path / ".cache", **options)


def clotho(tables, audio, subset, clips):
    """`clips` gives each name its Freesound id and licence."""
    record(audio / subset, *clips)
    captions = [f"{name},A kettle hisses.,Steam escapes." for name in clips]
    table(tables / f"clotho_captions_{subset}.csv", "file_name,caption_1,caption_2", *captions)
    rows = [
        f"{name},{sound_id},Zoé,http://creativecommons.org/{licence}/"
        for name, (sound_id, licence) in clips.items()
    ]
    header = "file_name,sound_id,manufacturer,license"
    table(tables / f"clotho_metadata_{subset}.csv", header, *rows, encoding="latin-1")


def esc50(folder):
    rows = ["filename,fold,target,category,esc10,src_file,take"]
    for number in range(20):
        fold, category = number % 5 + 1, ["crying_baby", "church_bells"][number % 2]
        record(folder / "audio", name := f"{fold}-{number}-A-{number % 2}.wav")
        rows.append(f"{name},{fold},{number % 2},{category},{not number % 2},{number},A")
    table(folder / "meta/esc50.csv", *rows)
