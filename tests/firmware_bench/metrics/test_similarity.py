import numpy as np
import pytest

from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.metrics import score

onnx = pytest.importorskip("onnx")
tokenizers = pytest.importorskip("tokenizers")
pytest.importorskip("huggingface_hub")


@pytest.fixture
def encoder(tmp_path):
    """A folder with an encoder that gives every word its own axis."""
    words = ["?", "owls", "hoot", "hail", "falls"]
    model = tokenizers.models.WordLevel({word: row for row, word in enumerate(words)}, "?")
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    graph = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["": 17]>
        encoder (int64[b, t] input_ids) => (float[b, t, 5] out) { out = Gather(axes, input_ids) }"""
    )
    axes = onnx.numpy_helper.from_array(np.eye(len(words), dtype=np.float32), "axes")
    graph.graph.initializer.append(axes)
    (tmp_path / "onnx").mkdir()
    onnx.save(graph, tmp_path / "onnx" / "model.onnx")
    return str(tmp_path)


def test_fense_is_the_mean_cosine_less_the_fluency_penalty(encoder):
    references = [["owls hoot", "hail falls"], ["owls hoot"], ["hail falls"]]
    clips = score(["Owls hoot.", "owls hoot and a", ""], references, encoder=encoder).clips
    assert [clip["similarity_est"] for clip in clips] == pytest.approx([0.5, 3**-0.5, 0])
    assert [clip["fense_est"] for clip in clips] == pytest.approx([0.5, 3**-0.5 / 10, 0])


def test_the_encoder_is_loaded_once(encoder, tmp_path):
    first = score(["owls hoot"], [["hail falls"]], encoder=encoder)
    (tmp_path / "onnx/model.onnx").unlink()
    assert score(["owls hoot"], [["hail falls"]], encoder=encoder) == first


def test_a_folder_without_an_encoder_is_named(tmp_path):
    with pytest.raises(EdgeAacError, match=f"cannot load .* {tmp_path}"):
        score(["owls hoot"], [["owls hoot"]], encoder=str(tmp_path))
