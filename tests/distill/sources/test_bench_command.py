import csv
import subprocess
import sys

from tests.distill.sources.made import read, record, table
from tests.stand_in_model import write_stand_in


def test_bench_reads_what_a_model_trained_on_from_its_folder(tmp_path):
    names = [f"{n}.wav" for n in range(12)]
    record(tmp_path / "mine", *names, seconds=1)
    table(tmp_path / "mine/sheet.csv", "file,text,rival", *(f"{n},hail taps,ice" for n in names))
    corpus, model = read(tmp_path, tmp_path / "mine"), write_stand_in(tmp_path / "model")
    model.with_info(provenance={"trained_on": corpus.trained_on}).save(model.folder)
    command = [sys.executable, "-m", "edge_aac", "bench", "model", "--data", "mine"]
    options = ["--captions", "rival", "--runs", "30", "--seconds", "1", "--backend", "cpu"]
    subprocess.run([*command, *options], cwd=tmp_path, check=True)
    for name in ["model.cpu.csv", "rival.csv"]:
        with (tmp_path / "bench-report/captions/mine" / name).open() as file:
            judged = [row["file_name"] for row in csv.DictReader(file)]
        assert judged == [clip.name for clip in corpus.clips if clip.split == "test"]
