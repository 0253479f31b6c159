import json
import subprocess
import sys

import pytest

from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.metrics.pairing import pair_references
from edge_aac.tables import write_captions

REFERENCES = {"owl.wav": ["an owl hoots in a barn"], "hail.wav": ["hail drums on a tin roof"]}


@pytest.fixture
def run(tmp_path):
    """`edge-aac score`, where the extras' packages cannot be imported."""

    def run(candidates, *options):
        write_captions(tmp_path / "ours.csv", candidates)
        write_captions(tmp_path / "theirs.csv", dict.fromkeys(REFERENCES, ""), REFERENCES)
        program = (
            "import sys; sys.modules.update(torch=None, scipy=None, huggingface_hub=None);"
            "from edge_aac.cli import main; main()"
        )
        command = [sys.executable, "-c", program, "score", "ours.csv", "theirs.csv", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_json_pairs_clips_by_name(run):
    result = json.loads(
        run({"hail.wav": "", "owl.wav": "An owl hoots in a barn."}, "--json").stdout
    )
    clips = [(clip["file_name"], round(clip["cider_d"], 6)) for clip in result["clips"]]
    assert clips == [("hail.wav", 0), ("owl.wav", 10)]
    assert result["corpus"]["spider_fl_est"] == pytest.approx(2.75)


def test_one_clip_is_told_why_it_has_no_cider(run):
    result = run({"owl.wav": "an owl hoots"}, "--subset")
    assert result.returncode == 0
    assert "SPICE (estimate)" in result.stdout
    assert "CIDEr" not in result.stdout
    assert "one clip alone has no CIDEr-D" in result.stderr


def test_skipped_clips_are_an_error(run):
    result = run({"owl.wav": "an owl hoots"})
    assert (result.returncode, result.stdout) == (1, "")
    assert "no candidate for 1 of 2 clips, such as 'hail.wav'" in result.stderr


def test_the_encoder_names_its_extra(run):
    result = run(dict.fromkeys(REFERENCES, "hail"), "--encoder", ".")
    assert result.returncode == 1
    assert "[bench]" in result.stderr


def test_folders_and_accents_do_not_hide_a_file():
    references = {"café 1.wav": ["one"], "day/a.wav": ["two"], "night/a.wav": ["three"]}
    names = [r"C:\clips\night\a.wav", "./day/a.wav", "clips/cafe\u0301\u00a01.wav"]
    assert pair_references(names, references) == [["three"], ["two"], ["one"]]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["dusk/a.wav"], "no references for 'dusk/a.wav'"),
        (["a.wav"], "could be 'day/a.wav' or 'night/a.wav'"),
        (["day/a.wav", "x/day/a.wav"], "both candidates for 'day/a.wav'"),
    ],
)
def test_doubtful_names_are_refused(names, message):
    with pytest.raises(EdgeAacError, match=message):
        pair_references(names, {"day/a.wav": ["one"], "night/a.wav": ["two"]}, subset=True)
