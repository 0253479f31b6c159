"""Storing a graph's weights at their level's precision, so that its file shrinks."""

import logging

import numpy as np
import onnx
import onnx_graphsurgeon as gs
from modelopt.onnx.autocast.convert import convert_to_f16
from modelopt.onnx.quantization import int4

from edge_aac.quantize.levels import INT4_BLOCK

logging.getLogger("modelopt.onnx.autocast").setLevel(logging.ERROR)  # it warns of routine steps


def store_int8(model: onnx.ModelProto) -> onnx.ModelProto:
    """Replace each float weight and its QuantizeLinear by the integers that it gives."""
    graph = gs.import_onnx(model)
    for node in graph.nodes:
        if node.op == "QuantizeLinear" and isinstance(node.inputs[0], gs.Constant):
            weight, scale = node.inputs[0].values, node.inputs[1].values
            steps = np.rint(weight / scale.reshape(-1, *[1] * (weight.ndim - 1)))
            output = node.outputs.pop()
            output.to_constant(steps.clip(-127, 127).astype(np.int8))
    return rebuild(graph, model)


def store_float16(model: onnx.ModelProto) -> onnx.ModelProto:
    """Inputs and outputs stay float32, and so do the norms, whose sums can overflow."""
    half: onnx.ModelProto = convert_to_f16(model, op_block_list=["LayerNormalization"])
    half.graph.value_info.sort(key=lambda value: value.name)  # the order varies from run to run
    return half


def store_int4(model: onnx.ModelProto) -> onnx.ModelProto:
    """Pack the blocks' weights, which are already rounded, and store the rest as float16."""
    half = onnx.version_converter.convert_version(store_float16(model), 21)  # the first with int4
    others = [node.name for node in half.graph.node if "/blocks." not in node.name]
    packed: onnx.ModelProto = int4.quantize(
        half, "rtn_dq", block_size=INT4_BLOCK, nodes_to_exclude=others, log_level="ERROR"
    )
    return packed


def rebuild(graph: gs.Graph, like: onnx.ModelProto) -> onnx.ModelProto:
    """The edited graph without its unused nodes, in a file version that older runtimes read."""
    model: onnx.ModelProto = gs.export_onnx(graph.cleanup().toposort(), ir_version=like.ir_version)
    return model
