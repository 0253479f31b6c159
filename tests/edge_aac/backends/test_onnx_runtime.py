from dataclasses import replace

import onnxruntime
import pytest

from edge_aac.backends import open_backend
from edge_aac.errors import EdgeAacError
from edge_aac.model import write_model
from tests.stand_in_model import FRONTEND, tone, write_stand_in

without_cuda = pytest.mark.skipif(
    "CUDAExecutionProvider" in onnxruntime.get_available_providers(),
    reason="needs an onnxruntime without CUDA",
)


@pytest.fixture
def model(tmp_path):
    return write_stand_in(tmp_path)


@pytest.fixture
def broken_cuda(monkeypatch):
    """As where onnxruntime-gpu is installed but cannot load: it is listed, then dropped."""
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)


def test_outputs_have_no_batch_axis(model):
    outputs = open_backend(model, "cpu", threads=2).run(FRONTEND(tone("rain", 3.2)))
    assert outputs.step_scores.shape == (20, 5)
    assert model.info.labels[outputs.clip_scores.argmax()] == "rain"
    assert outputs.token_ids.shape == outputs.token_log_probs.shape == (8, 2)
    assert outputs.embedding.shape == (64,)


@without_cuda
def test_a_missing_back_end_is_an_error(model):
    with pytest.raises(EdgeAacError, match="needs onnxruntime-gpu"):
        open_backend(model, "cuda")


@without_cuda
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_only_auto_may_fall_back_and_it_says_why(model, broken_cuda, caplog):
    with pytest.raises(EdgeAacError, match="cuda back end did not start"):
        open_backend(model, "cuda")
    assert open_backend(model, "auto").name != "cuda"
    assert "back end" in caplog.text


def test_auto_keeps_an_int8_model_off_cuda(model, broken_cuda, caplog):
    assert open_backend(model.with_info(level="int8"), "auto").name != "cuda"
    assert "GPU graph is for TensorRT" in caplog.text and "did not start" not in caplog.text


@pytest.mark.parametrize(
    ("name", "threads", "cause"), [("tpu", 1, "choose"), ("cpu", 0, "threads")]
)
def test_bad_arguments(model, name, threads, cause):
    with pytest.raises(EdgeAacError, match=cause):
        open_backend(model, name, threads)


def test_a_graph_that_cannot_work_fails_while_loading(model, capfd):
    graphs = {"cpu": model.graph("cpu")}
    more_labels = replace(model.info, labels=[*model.info.labels, "wind"])
    with pytest.raises(EdgeAacError, match="does not fit the labels"):
        open_backend(write_model(model.folder, more_labels, graphs), "cpu")
    with pytest.raises(EdgeAacError, match="cannot run it"):
        open_backend(write_model(model.folder, model.info, {"cpu": b"not ONNX"}), "cpu")
    assert capfd.readouterr() == ("", "")
