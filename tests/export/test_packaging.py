from collections import Counter

import numpy as np
import onnx
import pytest
import torch

from edge_aac.distill.mixer import Mixer
from edge_aac.errors import EdgeAacError
from edge_aac.export.packaging import export_graphs
from edge_aac.export.parity import TOLERANCES, check_parity
from edge_aac.model import Model
from edge_aac.quantize.compression import load_compressed
from edge_aac.quantize.simulation import keep_in_float, weight_layers


@pytest.fixture
def student(smoke_build):
    return load_compressed(smoke_build / "quantized" / "smoke").cpu()


@pytest.fixture
def mels(student):
    mixer = Mixer([], "val")
    return [student.shape.frontend(mixer.mix(i, 1 + i * 2).samples) for i in range(8)]


def int8_graphs(student):
    graphs = export_graphs(student, "int8")
    return {target: graph.SerializeToString() for target, graph in graphs.items()}


def test_the_cpu_graph_runs_every_weight_layer_on_integers(smoke_build, student):
    graph = onnx.load_from_string(Model.open(smoke_build / "models" / "smoke").graph("cpu")).graph
    operators = Counter(node.op_type for node in graph.node)
    integer = operators["QLinearConv"] + operators["MatMulIntegerToFloat"]
    assert integer == len(weight_layers(student))
    assert not operators["Conv"]


def test_both_int8_graphs_hold_the_same_weights_and_cannot_saturate(smoke_build):
    model, weights = Model.open(smoke_build / "models" / "smoke"), {}
    for target in ("cpu", "gpu"):
        tensors = onnx.load_from_string(model.graph(target)).graph.initializer
        arrays = [onnx.numpy_helper.to_array(tensor) for tensor in tensors]
        integers = [array for array in arrays if array.dtype == np.int8 and array.ndim > 1]
        weights[target] = np.sort(np.concatenate([array.ravel() for array in integers]))
    assert np.array_equal(weights["cpu"], weights["gpu"])
    assert 2 * 255 * int(np.abs(weights["cpu"]).max()) <= np.iinfo(np.int16).max


def test_files_shrink_with_their_level(smoke_build):
    fp32, fp16, int8, int4 = (
        len(Model.open(smoke_build / "models" / name).graph("gpu"))
        for name in ("smoke-fp32", "smoke-fp16", "smoke", "smoke-int4")
    )
    assert max(int8, int4) < fp16 < 0.6 * fp32


@pytest.mark.parametrize("in_float", [[], ["stem.3", "blocks.1.contract"], ["stem.9"]])
def test_graphs_agree_with_torch_at_every_length(student, mels, in_float):
    keep_in_float(student, in_float)
    errors = check_parity(student, int8_graphs(student), mels, TOLERANCES["int8"])
    assert list(errors) == ["cpu", "gpu"] and max(errors.values()) < TOLERANCES["int8"]


def test_a_graph_that_disagrees_is_refused(student, mels):
    graphs = int8_graphs(student)
    with torch.no_grad():
        student.stem[3].weight.mul_(0.5)
    with pytest.raises(EdgeAacError, match="the cpu graph disagrees with torch"):
        check_parity(student, graphs, mels, TOLERANCES["int8"])


def test_weights_that_would_saturate_are_refused(student):
    with torch.no_grad():
        student.stem[3].weight.mul_(2)
    with pytest.raises(EdgeAacError, match="saturate"):
        export_graphs(student, "int8")
