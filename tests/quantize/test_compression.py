import pytest
import torch

from edge_aac.distill.recipe import read_recipe
from edge_aac.distill.stages import Build
from edge_aac.distill.weights import load_student
from edge_aac.export.packaging import export_graphs
from edge_aac.quantize.compression import load_compressed
from edge_aac.quantize.levels import INT4_BLOCK
from edge_aac.quantize.sensitivity import rank_layers, spare_layers, validation_quality
from edge_aac.quantize.simulation import fold_batch_norms, weight_layers


@pytest.fixture
def original(smoke_build):
    return load_student(smoke_build / "students" / "smoke")


@pytest.fixture
def validation(smoke_build, original):
    return Build(read_recipe("smoke"), [], smoke_build).supply.validation(original.shape.frontend)


def block_weights(smoke_build, name):
    layers = weight_layers(load_compressed(smoke_build / "quantized" / name))
    return [layer.weight for key, layer in layers.items() if key.startswith("blocks")]


def test_folding_batch_norms_changes_no_output(original):
    mel = torch.rand(2, 80, 64, device=original.slots.device)
    for before, after in zip(original(mel), fold_batch_norms(original)(mel), strict=True):
        torch.testing.assert_close(after, before, atol=1e-3, rtol=1e-3)


def test_sparse_weights_keep_two_of_four_through_recovery(smoke_build):
    weights = block_weights(smoke_build, "smoke-int8-sparse")
    assert {int((weight.reshape(-1, 4) != 0).sum(dim=1).max()) for weight in weights} == {2}


def test_int4_weights_take_at_most_sixteen_values_a_block(smoke_build):
    blocks = block_weights(smoke_build, "smoke-int4")[0].reshape(-1, INT4_BLOCK)
    assert max(len(block.unique()) for block in blocks) <= 16


def test_the_report_lists_every_layer(smoke_build, original):
    report = (smoke_build / "quantized" / "smoke" / "sensitivity.md").read_text()
    assert all(f"| {name} |" in report for name in weight_layers(original))


@pytest.mark.parametrize("layer", ["stem.3", "stem.9"])
def test_a_badly_rounded_layer_is_found_and_kept_in_float(smoke_build, original, validation, layer):
    rounded = load_compressed(smoke_build / "quantized" / "smoke-int8-ptq")
    rounded.get_submodule(layer).input_quantizer.amax *= 1_000
    ranking = [cost.name for cost in rank_layers(rounded, original, validation)]
    assert spare_layers(rounded, original, validation, ranking, max_drop=0.2) == [layer]
    assert validation_quality(rounded, validation) >= 0.8 * validation_quality(original, validation)
    operators = [node.op_type for node in export_graphs(rounded.cpu(), "int8")["cpu"].graph.node]
    assert "QLinearConv" in operators
