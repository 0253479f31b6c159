"""The command, end to end."""

import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from edge_aac.firmware_bench.metrics import score
from edge_aac.model import Model, write_model
from edge_aac.tables import read_candidates, read_references
from tests.media import write_wav
from tests.stand_in_model import PHRASES, tone, write_stand_in

MARK = "0123456789ab"  # of a training recording
COMMAND = [sys.executable, "-c", "from edge_aac.cli import main; main()", "bench", "--runs", "30"]


def bench(folder, *arguments, **environment):
    return subprocess.run(
        [*COMMAND, *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=600,
        env={**os.environ, **environment},
    )


def rows_in(folder):
    return json.loads((folder / "report.json").read_text())["rows"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`toy-fp32` is right about every clip, and `toy` has the words for rain and dogs swapped."""
    folder = tmp_path_factory.mktemp("my bench")
    model = write_stand_in(folder / "toy-fp32", "toy-fp32", "fp32")
    swap = {"rain falls": "a dog barks", "a dog barks": "rain falls"}
    tokens = [swap.get(token, token) for token in model.info.lexicon.tokens]
    lexicon = replace(model.info.lexicon, tokens=tokens)
    info = replace(model.info, name="toy", level="int8", lexicon=lexicon)
    info = replace(info, provenance={"trained_on": MARK})
    write_model(folder / "toy", info, {"cpu": model.graph("cpu")})

    (folder / "clips").mkdir()
    captions, labels = ["file_name,caption_1,dataset,other_caption"], ["file_name,labels"]
    alerts = ["file_name,alert"]
    for take in range(4):
        for sound, phrase in PHRASES.items():
            name = f"{sound}{take}.wav"
            write_wav(folder / "clips" / name, tone(sound, 2 + take))
            captions.append(f"{name},{phrase},{'ab'[take // 2]},{phrase if take else ''}")
            labels.append(f"{name},{sound}")
            alerts.append(f"{name},{'siren' if sound == 'siren' else 'none'}")
    for name, lines in {"captions": captions, "labels": labels, "alerts": alerts}.items():
        (folder / "clips" / f"{name}.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="module")
def full(folder):
    (folder / "damaged").mkdir()
    models = [str(folder / name) for name in ("toy-fp32", "toy", "damaged")]
    extras = ["--captions", "other_caption", "--constant", "=rain falls", "--max-size-mb", "1"]
    return bench(folder, *models, "--data", str(folder / "clips"), "--out", "full", *extras)


def test_a_row_has_every_figure_that_can_be_measured_here_and_no_other(folder, full):
    row = rows_in(folder / "full")[0]
    assert (row["model"], row["backend"], row["parameters"]) == ("toy-fp32", "cpu", 320)
    assert row["size_bytes"] == next((folder / "toy-fp32").glob("*.onnx")).stat().st_size
    assert 0 < row["latency_ms"]["p50"] <= row["latency_ms"]["p90"] <= row["latency_ms"]["p99"]
    assert list(row["stages_ms"]) == ["front_end", "network", "decoding"]
    assert row["peak_rss_mb"] > 20 and row["cold_start_ms"] > 0
    assert {"cider_d", "spice_est", "fluency_error_est", "spider_fl_est"} <= set(row["quality"])
    assert "null" not in (folder / "full/report.json").read_text()
    assert max(map(len, full.stdout.splitlines())) <= 100


def test_a_failed_row_has_its_cause_and_the_others_are_kept(folder, full):
    rows = {row["model"]: row for row in rows_in(folder / "full")}
    assert full.returncode == 1 and "Traceback" not in full.stderr
    assert "damaged: not a whole model" in rows["damaged"]["error"]
    assert "latency_ms" not in rows["damaged"] and "latency_ms" in rows["toy"]
    assert "toy-fp32 on cpu" in full.stdout


def test_a_level_is_compared_with_its_fp32_model(folder, full):
    toy = rows_in(folder / "full")[1]
    assert toy["results"][0]["difference"]["against"] == "toy-fp32"
    assert toy["results"][0]["difference"]["interval"][1] < 0
    assert list(toy["speed_ups"]) == ["toy-fp32"]
    assert {toy["changes"][0][key] for key in ("caption", "fp32_caption")} == {
        "rain falls",
        "a dog barks",
    }


def test_each_kind_of_data_and_each_subset_has_its_figures(folder, full):
    rows = {row["model"]: row for row in rows_in(folder / "full")}
    results = {result["data"]: result for result in rows["toy-fp32"]["results"]}
    assert results["clips (2)"]["counts"]["top_1"][1] == 16
    assert results["clips (3)"]["counts"]["found"] == [4, 4]
    assert results["clips (3)"]["counts"]["wrong"] == [0, 16]
    partial = "clips/a, captioned by other"
    assert [result["data"] for result in rows["other"]["results"]] == ["clips/b", partial]
    assert rows["other"]["results"][1]["metrics"] == results[partial]["metrics"]
    assert "quality" not in rows["other"] and "quality" in rows["constant"]


def test_the_caption_tables_score_as_the_report_says(folder, full):
    table = folder / "full/captions/clips/toy.cpu.csv"
    scores = score(list(read_candidates(table).values()), list(read_references(table).values()))
    assert scores.corpus == pytest.approx(rows_in(folder / "full")[1]["quality"])
    assert ",'=rain falls," in table.with_name("constant.csv").read_text()


def test_reports_name_no_path_host_or_training_recording(folder, full):
    for name in ("json", "md", "html", "svg"):
        text = (folder / f"full/report.{name}").read_text()
        assert folder.parent.name not in text and folder.name not in text
        assert MARK not in text + full.stdout + full.stderr
    assert f'"{socket.gethostname()}"' not in (folder / "full/report.json").read_text()


def test_without_data_it_is_a_smoke_test_that_needs_no_torch(folder):
    result = bench(folder, "toy", "--threads", "1,2", "--seconds", "1", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and "onnxruntime" in imported and "torch" not in imported
    rows = rows_in(folder / "bench-report")
    assert [(row["threads"], row["seconds"]) for row in rows] == [(1, 1), (2, 1)]
    assert rows[0]["quality"] == rows[1]["quality"]
    pages = [(folder / f"bench-report/report.{name}").read_text() for name in ("md", "html", "svg")]
    assert all("smoke test" in text.lower() for text in (result.stdout, *pages))


def test_a_worse_model_under_the_same_name_fails_the_baseline(folder, full):
    model = write_stand_in(folder / "new/unused")
    lexicon = replace(model.info.lexicon, tokens=["", "and", *["music plays"] * len(PHRASES)])
    info = replace(model.info, lexicon=lexicon)
    write_model(folder / "new/toy-fp32", info, {"cpu": model.graph("cpu")})
    options = ["--data", "clips", "--baseline", "full/report.json", "--out", "new"]
    result = bench(folder, "new/toy-fp32", *options)
    assert result.returncode == 1
    assert "spider_fl_est on clips fell by" in " ".join(result.stdout.split())


def test_captions_named_like_a_model_get_their_own_row(folder, full):
    (folder / "toy.csv").write_bytes((folder / "full/captions/clips/constant.csv").read_bytes())
    bench(folder, "toy", "--data", "clips", "--captions", "toy.csv", "--out", "alike")
    assert [row["model"] for row in rows_in(folder / "alike")] == ["toy", "toy (2)"]


def test_a_rerun_removes_the_earlier_runs_captions_and_no_others(folder, full):
    tables = shutil.copytree(folder / "full", folder / "again") / "captions/clips"
    (tables / "mine.csv").touch()
    bench(folder, "toy", "--data", "clips", "--out", "again")
    assert {path.name for path in tables.iterdir()} == {"toy.cpu.csv", "mine.csv"}


def test_reports_merge(folder, full):
    twice = ["--merge", "full/report.json"] * 2
    subprocess.run([*COMMAND[:-2], *twice, "--out", "merged"], cwd=folder, capture_output=True)
    rows = rows_in(folder / "merged")
    assert len(rows) == 2 * len(rows_in(folder / "full"))
    assert len({row["board"] for row in rows}) == 2


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--seconds", "16"], 2, "1 to 15"),
        (["--backend", "cpu,npu"], 2, "tensorrt"),
        (["--baseline", "bench-report/report.json"], 2, "replace"),
        (["--data", "toy"], 1, "captions.csv"),
        (["tyo"], 1, "no model 'tyo'"),
        (["--data", "clips", "--constant", "a" * 1_001], 1, "--constant is over the limit"),
        (["--data", "clips", "--constant", "caf\udce9"], 1, "--constant is not UTF-8"),
    ],
)
def test_a_mistake_is_named_before_anything_is_timed(folder, arguments, status, message):
    result = bench(folder, "toy", *arguments)
    assert result.returncode == status and message in result.stderr
    assert "timing" not in result.stderr


def test_a_teacher_joins_as_a_row(folder):
    transformers = pytest.importorskip("transformers")
    from edge_aac.distill.settings import TeacherShape
    from edge_aac.distill.teacher import Teacher
    from edge_aac.distill.tokenizer import Vocabulary
    from edge_aac.distill.weights import Saved

    sizes = {"d_model": 24, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 24}
    whisper = transformers.WhisperModel(transformers.WhisperConfig(**sizes))
    whisper.save_pretrained(folder / "whisper")
    shape = TeacherShape(
        encoder=str(folder / "whisper"),
        layers=[1],
        width=16,
        heads=2,
        encoder_blocks=1,
        decoder_blocks=1,
    )
    info = Model.open(folder / "toy").info
    network = Teacher(shape, Vocabulary(info.lexicon, length=8), info.labels, 24)
    Saved(folder / "big", "teacher").write(network)
    result = bench(folder, "big", "toy", "--data", "clips", "--seconds", "1", "--out", "taught")
    assert result.returncode == 0, result.stderr
    teacher, toy = rows_in(folder / "taught")
    assert (teacher["kind"], teacher["backend"]) == ("teacher", "torch")
    assert teacher["quality"].keys() == toy["quality"].keys()
    assert {result["kind"] for result in teacher["results"]} == {"captions", "sounds"}
