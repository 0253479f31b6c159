"""The back end's logic, on a simulated GPU. tests/gpu runs it on a real one."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from edge_aac import Captioner
from edge_aac.backends import open_backend
from edge_aac.backends.gpu import open_gpu
from edge_aac.backends.tensorrt import TensorRTBackend
from edge_aac.backends.tensorrt_cache import CacheFile
from edge_aac.cli.model_options import load_captioner
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import MAX_STEPS, MIN_STEPS, SAMPLE_RATE
from edge_aac.model import write_model
from tests.simulated_gpu import real_driver, simulation  # noqa: F401
from tests.stand_in_model import FRONTEND, stand_in_graph, tone, write_stand_in


@pytest.fixture(autouse=True)
def board(simulation):  # noqa: F811
    return simulation


@pytest.fixture
def model(tmp_path):
    return write_stand_in(tmp_path / "model")


def windows(lengths):
    noise = np.random.default_rng(0)
    shapes = ((steps * FRONTEND.frames_per_step, FRONTEND.n_mels) for steps in lengths)
    return [noise.uniform(-1, 1.5, shape).astype(np.float32) for shape in shapes]


def assert_like_cpu(model, mels, results):
    cpu = open_backend(model, "cpu")
    for mel, outputs in zip(mels, results, strict=True):
        for name, expected in vars(cpu.run(mel)).items():
            found = getattr(outputs, name)
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            np.testing.assert_allclose(found, expected, atol=1e-5)


def test_auto_takes_it_and_captions_like_the_cpu(model, capsys):
    samples = np.concatenate([tone("rain", 9), tone("dog_barking", 12), tone("siren", 3)])
    gpu, cpu = load_captioner(model.folder, "auto"), Captioner.load(model.folder, "cpu")
    assert gpu.backend.name == "tensorrt" and "using the tensorrt" in capsys.readouterr().err
    assert gpu.caption(samples, SAMPLE_RATE) == cpu.caption(samples, SAMPLE_RATE)


@pytest.mark.parametrize("threads", [1, 4])
def test_any_order_of_lengths_with_buffers_allocated_once(model, board, threads):
    backend, random = TensorRTBackend(model), np.random.default_rng(threads)
    allocations = board.driver.allocations
    lengths = [MAX_STEPS, MIN_STEPS, *random.integers(MIN_STEPS, MAX_STEPS + 1, 40)]
    mels = windows(np.repeat(lengths, random.integers(1, 5, len(lengths))))
    with ThreadPoolExecutor(threads) as pool:
        assert_like_cpu(model, mels, list(pool.map(backend.run, mels)))
    assert board.driver.allocations == allocations
    assert len(board.driver.graphs) <= 1


def test_a_repeated_length_runs_as_a_cuda_graph(model, board):
    backend, launches = TensorRTBackend(model), []
    for mel in windows([20, 20, 20, 30, 20, 20]):
        before = board.driver.graph_launches
        backend.run(mel)
        launches.append(board.driver.graph_launches - before)
    assert launches == [0, 1, 1, 0, 0, 1]


def test_an_engine_that_cannot_be_recorded_still_runs(model, board, caplog):
    board.can_record = False
    mels = windows([20, 20, 20])
    assert_like_cpu(model, mels, map(TensorRTBackend(model).run, mels))
    assert caplog.text.count("without a CUDA graph") == 1


def test_a_window_outside_the_profile_is_refused_and_harms_nothing(model):
    backend, mels = TensorRTBackend(model), windows([20, 20])
    for wrong in windows([MAX_STEPS + 1, MIN_STEPS - 1]):
        assert_like_cpu(model, mels, map(backend.run, mels))
        with pytest.raises(EdgeAacError, match="cannot take an input of shape"):
            backend.run(wrong)
    assert_like_cpu(model, mels, map(backend.run, mels))


def test_a_dropped_back_end_frees_the_gpu(model, board):
    backend, driver = TensorRTBackend(model), board.driver
    assert driver.memory and driver.streams and driver.graphs
    del backend
    gc.collect()
    assert not (driver.memory or driver.streams or driver.graphs)


def test_an_engine_is_built_once_even_by_two_threads(model, board):
    with ThreadPoolExecutor(2) as pool:
        backends = list(pool.map(TensorRTBackend, [model, model]))
    assert sorted(backend.built for backend in backends) == [False, True]
    assert len(board.builds) == 1


def test_another_version_gpu_or_graph_gets_its_own_engine(model, board):
    paths = {TensorRTBackend(model).file.path}
    board.__version__ = "10.16.2"
    paths.add(TensorRTBackend(model).file.path)
    board.driver.name = b"Thor"
    open_gpu.cache_clear()
    paths.add(TensorRTBackend(model).file.path)
    graph = stand_in_graph()
    graph.doc_string = "retrained"
    graphs = {"cpu": model.graph("cpu"), "gpu": graph.SerializeToString()}
    paths.add(TensorRTBackend(write_model(model.folder, model.info, graphs)).file.path)
    assert len(paths) == len(board.builds) == 4


def test_a_damaged_engine_is_rebuilt(model):
    path = TensorRTBackend(model).file.path
    path.write_bytes(path.read_bytes()[:-1])
    assert TensorRTBackend(model).built
    assert not TensorRTBackend(model).built


def test_an_engine_that_tensorrt_refuses_is_rebuilt(model, board, caplog):
    TensorRTBackend(model)
    board.plans.clear()
    assert TensorRTBackend(model).built
    assert "cannot load the engine" in caplog.text


def test_the_cache_gives_back_nothing_but_what_was_written():
    file, other = CacheFile.timings("a board"), CacheFile.timings("another board")
    file.write(b"measurements")
    stored = file.path.read_bytes()
    assert file.read() == b"measurements"
    other.path.write_bytes(stored)
    assert other.read() is None
    for index in range(len(stored)):
        flipped = stored[:index] + bytes([stored[index] ^ 1]) + stored[index + 1 :]
        for damaged in (stored[:index], flipped):
            file.path.write_bytes(damaged)
            assert file.read() is None


def test_a_cache_that_cannot_be_written_fails_before_the_build(model, board, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(EdgeAacError, match="set XDG_CACHE_HOME"):
        TensorRTBackend(model)
    assert not board.builds


@pytest.mark.parametrize(
    ("output", "spoil", "cause"),
    [
        ("embedding", np.zeros_like, "embedding"),
        ("step_scores", lambda scores: scores[:, ::-1], "sound scores"),
        ("clip_scores", lambda scores: scores * np.nan, "sound scores by nan"),
        ("token_ids", np.zeros_like, "word scores"),
        ("token_log_probs", lambda scores: scores[..., ::-1], "word scores"),
    ],
)
def test_a_wrong_engine_is_refused_and_not_cached(model, board, tmp_path, output, spoil, cause):
    board.spoil = lambda outputs: outputs.update({output: spoil(outputs[output])})
    with pytest.raises(EdgeAacError, match=f"disagrees with the CPU graph in its {cause}"):
        open_backend(model, "tensorrt")
    assert not list(tmp_path.rglob("*.engine"))


def test_a_cached_engine_does_not_hide_a_damaged_model(model):
    TensorRTBackend(model)
    graphs = dict.fromkeys(["cpu", "gpu"], model.graph("gpu"))
    more_labels = replace(model.info, labels=[*model.info.labels, "wind"])
    with pytest.raises(EdgeAacError, match="does not fit the labels"):
        TensorRTBackend(write_model(model.folder, more_labels, graphs))
    (model.folder / model.info.graphs["gpu"].file).write_bytes(b"")
    with pytest.raises(EdgeAacError, match="checksum"):
        TensorRTBackend(model)


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        (None, "--system-site-packages"),
        (SimpleNamespace(), "not installed"),
        (SimpleNamespace(__version__="8.6.2"), "too old"),
    ],
)
def test_a_missing_or_old_tensorrt_is_named(model, monkeypatch, module, cause):
    monkeypatch.setitem(sys.modules, "tensorrt", module)
    with pytest.raises(EdgeAacError, match=cause):
        open_backend(model, "tensorrt")


def test_without_a_gpu_only_auto_falls_back(model, board, caplog):
    board.driver.cuInit = lambda flags: (real_driver.CUresult.CUDA_ERROR_NO_DEVICE,)
    with pytest.raises(EdgeAacError, match=r"no usable NVIDIA GPU.*CUDA_ERROR_NO_DEVICE"):
        open_backend(model, "tensorrt")
    assert open_backend(model, "auto").name != "tensorrt"
    assert "not using the tensorrt back end" in caplog.text
