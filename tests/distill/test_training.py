import html
import os
import resource
import signal
import subprocess
import sys
from functools import partial

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugin_util import markdown_to_safe_html

from edge_aac.distill import training
from edge_aac.distill.shards import Shards
from edge_aac.distill.workspace import Workspace
from edge_aac.errors import EdgeAacError
from tests.distill import toy
from tests.distill.pair import run_pair


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


def logged(folder):
    return EventAccumulator(str(toy.job(folder).log)).Reload()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return toy.fit(tmp_path_factory.mktemp("unbroken"))


def test_training_lowers_the_loss_and_shows_progress(tmp_path, capsys):
    _, losses = toy.fit(tmp_path)
    assert losses[-1] < losses[0] / 4
    assert "toy: 80/80" in capsys.readouterr().err


def test_a_killed_run_resumes_to_the_same_weights_and_curves(tmp_path, unbroken):
    killed = subprocess.run([sys.executable, toy.__file__, tmp_path, "kill"], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert list(tmp_path.rglob("*.partial"))
    with Workspace(tmp_path).claimed():
        weights, losses = toy.fit(tmp_path)
    assert len(losses) == 50
    assert same(weights, unbroken[0])
    assert not list(tmp_path.rglob("*.partial"))
    curve = logged(tmp_path).Scalars("loss/error")
    assert [(point.step, point.value) for point in curve] == list(enumerate(unbroken[1], 1))
    assert max(point.value for point in logged(tmp_path).Scalars("learning_rate")) > 0.029


@pytest.mark.parametrize("limit", [4_096, 1], ids=["in the checkpoint", "in the log"])
def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch, unbroken, limit):
    monkeypatch.setattr(training, "_CHECKPOINT_SECONDS", 0)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(count):
        if count == 10:
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))

    try:
        with (
            pytest.raises(EdgeAacError, match=r"^no room .*resume$"),
            Workspace(tmp_path).claimed(),
        ):
            toy.fit(tmp_path, fill_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    monkeypatch.undo()
    weights, losses = toy.fit(tmp_path)
    assert len(losses) == 70
    assert same(weights, unbroken[0])


def test_a_checkpoint_with_code_or_damage_is_refused(tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    toy.fit(tmp_path, steps=1)
    path = toy.job(tmp_path).checkpoint
    whole = path.read_bytes()
    torch.save(Code(), path)
    for content in (path.read_bytes(), whole[: len(whole) // 2], b""):
        path.write_bytes(content)
        with pytest.raises(EdgeAacError, match="delete it"):
            toy.fit(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_sample_captions_stay_text_and_change_no_weight(tmp_path, unbroken):
    caption = "<b>a</b> *dog* ![barks](x.png)\n\n# ``` &amp;"
    weights, _ = toy.fit(tmp_path, captions=[(caption, "")])
    assert same(weights, unbroken[0])
    texts = logged(tmp_path).Tensors("captions/text_summary")
    assert texts[-1].step == toy.STEPS
    page = markdown_to_safe_html(texts[-1].tensor_proto.string_val[0])
    inside = page.removeprefix("<pre><code>").removesuffix("</code></pre>")
    assert "<" not in inside
    assert " ".join(caption.split()) in html.unescape(inside)


def test_float16_skips_steps_that_overflow_and_resumes_its_scale(tmp_path, monkeypatch):
    def interrupt(count):
        if count == 30:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "_needs_float16", lambda: True)
    monkeypatch.setattr(torch.amp, "GradScaler", partial(torch.amp.GradScaler, init_scale=2.0**24))
    monkeypatch.setattr(training, "_CHECKPOINT_SECONDS", 0)
    weights, losses = toy.fit(tmp_path / "unbroken")
    assert losses[-1] < losses[0] / 4
    with pytest.raises(KeyboardInterrupt):
        toy.fit(tmp_path, interrupt)
    assert torch.load(toy.job(tmp_path).checkpoint)["states"]["scaler"]["scale"] < 2**24
    assert same(toy.fit(tmp_path)[0], weights)


def test_divergence_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_learning_rate", lambda *_: 1e30)
    with pytest.raises(EdgeAacError, match="toy diverged at step"):
        toy.fit(tmp_path)


def test_two_processes_share_the_work_fail_together_and_resume_to_one_model(tmp_path):
    for status, _, errors in run_pair(toy.__file__, tmp_path, "pair"):
        assert status == 1
        assert errors.splitlines()[-1].endswith("a clip is unreadable"), errors
    assert [shard["maker"][0] for shard in Shards(tmp_path / "shards", 5)] == [0, 1, 0, 1, 0]
    (first, losses), (second, others) = (torch.load(tmp_path / f"unbroken-{n}.pt") for n in "01")
    assert same(first, second)
    assert losses[0] != others[0]
    assert max(losses[-1], others[-1]) < losses[0] / 4
    assert [status for status, *_ in run_pair(toy.__file__, tmp_path, "resume")] == [0, 0]
    resumed, losses = torch.load(tmp_path / "resumed-1.pt")
    assert len(losses) == 50
    assert same(resumed, first)
