import json
import subprocess
import sys

import numpy as np
import pytest

from edge_aac import Captioner
from edge_aac.distill.corpus import read_corpus
from edge_aac.firmware_bench.intervals import poisson
from edge_aac.firmware_bench.streams import detection
from edge_aac.firmware_bench.streams.calibration import calibrate, fit_confidence
from edge_aac.firmware_bench.streams.episodes import Episode, Episodes
from edge_aac.firmware_bench.streams.thresholds import choose_thresholds
from edge_aac.logistic import sigmoid
from edge_aac.model import Model
from tests.media import write_wav
from tests.stand_in_model import tone, write_stand_in


@pytest.fixture
def corpus(tmp_path):
    """Three known sounds in each split, and five that the vocabulary lacks."""
    rows, times = ["file_name,labels,split"], np.arange(8_000) / 16_000
    for split in ("train", "val", "test"):
        for take in range(3):
            clips = {
                label: tone(label, 1 + take / 9) for label in ("dog_barking", "rain", "engine")
            }
            for kind in range(5) if split != "val" else ():
                clips[f"gadget{kind}"] = 0.2 * np.sin(2 * np.pi * (500 * 1.6**kind + take) * times)
            for label, samples in clips.items():
                name = f"{label}-{split}-{take}.wav"
                write_wav(tmp_path / name, np.pad(samples, len(rows)))
                rows.append(f"{name},{label},{split}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    write_stand_in(tmp_path / "model")
    return tmp_path


def test_calibration_reads_only_validation_audio_and_keeps_the_graphs(corpus):
    recordings = read_corpus([str(corpus)], corpus / "cache", new_sounds=False).recordings
    for clip in recordings:
        if clip.split != "val":
            clip.decoded.unlink()
    before = Model.open(corpus / "model").info
    calibrate(Model.open(corpus / "model"), recordings, hours=0.03).save(corpus / "model")
    after = Model.open(corpus / "model").info
    assert (after.graphs, after.thresholds) == (before.graphs, before.thresholds)
    assert set(after.live.raise_at) == set(before.thresholds) and after.live.usual_fingerprint
    assert all(after.live.clear_at[name] < level for name, level in after.live.raise_at.items())
    assert calibrate(Model.open(corpus / "model"), recordings, hours=0.03).info == after


def test_thresholds_keep_to_the_budget_on_unseen_scores_and_silence_no_alert():
    rng = np.random.default_rng(0)

    def false(count):
        return sigmoid(rng.exponential(1, count) - 4)

    true = {name: sigmoid(rng.normal(6, 2, 40)) for name in "abcd"}
    chosen = choose_thresholds(true, {name: false(500) for name in true}, 2, 1)
    assert 0.2 < sum((false(250_000) >= level).sum() for level in chosen.values()) / 1000 < 3
    hopeless = choose_thresholds(true, dict.fromkeys(true, sigmoid(rng.normal(6, 2, 500))), 2, 1)
    assert all(np.mean(true[name] >= level) > 0.4 for name, level in hopeless.items())

    # A hopeless alert does not drag a clean one down, and one without examples still gets a level.
    noisy = sigmoid(rng.normal(6, 2, 500))
    mixed = choose_thresholds(
        {"a": true["a"], "b": true["b"], "c": []}, {"a": noisy, "b": false(500), "c": noisy}, 2, 1
    )
    assert np.mean(true["b"] >= mixed["b"]) > 0.7 and mixed["c"] > 0.9


def test_confidence_and_rates_are_estimated_rightly():
    rng = np.random.default_rng(0)
    logits = rng.normal(2, 2, 5_000)
    right = rng.random(5_000) < sigmoid(0.5 * logits - 1)
    assert fit_confidence(sigmoid(logits), right) == pytest.approx((0.5, -1), abs=0.1)
    assert poisson(0) == pytest.approx((0, 3.69), abs=0.03)  # Garwood's exact intervals
    assert poisson(10) == pytest.approx((4.80, 18.39), abs=0.03)


def test_an_episodes_onset_is_where_its_sound_starts():
    for episode in list(Episodes([], "test").with_alert("smoke_alarm", 6))[::2]:
        onset = round(episode.onset * 16_000)
        assert episode.samples[onset:][:3_200].std() > 3 * episode.samples[: onset - 800].std()


def test_false_alerts_and_wrong_captions_are_counted(corpus):
    def episode(played, said):
        return Episode(np.pad(tone(played, 6), 96_000), frozenset([said]))

    episodes = [episode("siren", "rain"), episode("rain", "rain")]
    figures = detection.false_alerts(Captioner.load(corpus / "model", "cpu"), episodes)
    assert figures["by_alert"] == {"siren": 1} and figures["false_alerts_an_hour"]["value"] == 100
    assert (figures["right_captions"]["count"], figures["right_captions"]["of"]) == (1, 2)


def test_the_command_reports_every_section(corpus):
    (corpus / "alerts.csv").write_text(
        "file_name,alert\ndog_barking-test-0.wav,dog_barking\nrain-test-0.wav,none\n"
    )
    command = [sys.executable, "-m", "edge_aac", "bench-live", "model", "--data", "."]
    command += ["--alerts", ".", "--hours", "0.02", "--cost-seconds", "1", "--memory-hours", "0.01"]
    printed = subprocess.check_output(command, cwd=corpus, text=True)
    report = json.loads((corpus / "bench-report/live.json").read_text())
    assert report["alerts"]["found"]["of"] == 3 and report["without_alerts"]["hours"] >= 0.02
    assert report["recorded_alerts"]["found"]["count"] == 1
    assert report["recorded_alerts"]["unread_half"]["wrong"]["of"] == 1
    assert "right: 30 of 30" in printed and report["learn"]["from_5_clips"]["sounds"] == 5
    assert sys.platform != "linux" or report["cost"]["resident_mb_by_hour"]["0.01"] > 10
