"""Test mixtures, written out as captioned audio that `edge-aac bench --data` reads."""

import csv
import io
import wave
from pathlib import Path

import numpy as np

from edge_aac.distill.mixer import Mixer
from edge_aac.distill.progress import progress
from edge_aac.distill.wording import REFERENCES, reference_captions
from edge_aac.frontend import SAMPLE_RATE
from edge_aac.storage import write_atomically


def write_test_set(mixer: Mixer, count: int, folder: Path) -> None:
    """Mixtures with no sound are left out: a caption metric has nothing to compare there."""
    folder.mkdir(parents=True, exist_ok=True)
    table = folder / "captions.csv"
    table.unlink(missing_ok=True)  # an interrupted run must not leave old captions for new audio
    rows = [["file_name", *(f"caption_{number}" for number in range(1, REFERENCES + 1))]]
    for index in progress(range(count), "test mixtures", count):
        mixture, name = mixer.mix(index), f"{index:05}.wav"
        if mixture.events:
            with wave.open(str(folder / name), "wb") as file:
                file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
                file.writeframes((mixture.samples * 32_767).round().astype("<i2").tobytes())
            rng = np.random.default_rng(index)
            rows.append([name, *reference_captions(mixture.events, rng)])
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    write_atomically(table, text.getvalue().encode())
