import json
from dataclasses import replace
from pathlib import Path

import onnx
import pytest

from edge_aac import model as model_module
from edge_aac.errors import EdgeAacError
from edge_aac.model import Model, bundled_models, write_model
from tests.stand_in_model import stand_in_graph, write_stand_in


@pytest.fixture
def model(tmp_path):
    return write_stand_in(tmp_path / "model")


def edit(model, change):
    path = model.folder / "model.json"
    fields = json.loads(path.read_text())
    change(fields)
    path.write_text(json.dumps(fields))


def test_a_written_model_reads_back_with_identical_graphs_stored_once(model):
    opened = Model.open(str(model.folder))
    assert opened.info == model.info
    assert opened.graph("cpu") == opened.graph("gpu") == stand_in_graph().SerializeToString()
    assert len(list(model.folder.iterdir())) == 2


def test_rewriting_removes_the_old_graphs_and_nothing_else(model):
    (model.folder / "mine.onnx").touch()
    new = write_model(model.folder, model.info, {"cpu": b"new"})
    names = {path.name for path in model.folder.iterdir()}
    assert names == {"model.json", "mine.onnx", new.info.graphs["cpu"].file}
    with pytest.raises(EdgeAacError, match="no graph for the gpu"):
        new.graph("gpu")


def test_a_failed_rewrite_leaves_the_old_model_whole(model):
    with pytest.raises(TypeError):
        write_model(model.folder, replace(model.info, provenance={"x": object()}), {"cpu": b"new"})
    assert Model.open(model.folder).graph("cpu") == stand_in_graph().SerializeToString()


def test_a_misspelt_alert_is_not_saved(model, tmp_path):
    with pytest.raises(EdgeAacError, match="not saved: the alert 'sirn'"):
        model.with_info(thresholds={"sirn": 0.5}).save(tmp_path / "keen")
    assert not (tmp_path / "keen").exists()


def test_bundled_models_open_by_name(model, monkeypatch):
    monkeypatch.setattr(model_module, "BUNDLED", model.folder.parent)
    assert bundled_models() == ["model"]
    assert Model.open("model").info == model.info
    with pytest.raises(EdgeAacError, match=r"no model 'modle'.*\(model\)"):
        Model.open("modle")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format_version=2, labels=None), "version 2.*upgrade"),
        (lambda m: m.pop("format_version"), "format_version is missing"),
        (lambda m: m.pop("lexicon"), "lexicon is missing"),
        (lambda m: m.update(labels=[1, 2]), "labels .* wrong type"),
        (lambda m: m["frontend"].update(hop=0), "front end"),
        (lambda m: m["frontend"].update(n_fft=2**30), "front end"),
        (lambda m: m["lexicon"]["tokens"].pop(), "differ in length"),
        (lambda m: m["lexicon"]["follows"][0].append(99), "follows"),
        (lambda m: m["thresholds"].update(ghost=0.5), "ghost"),
        (lambda m: m["thresholds"].update(siren=float("nan")), "siren"),
        (lambda m: m["graphs"]["cpu"].update(sha256="0"), "checksum"),
        (lambda m: m["graphs"]["cpu"].update(file="gone.onnx"), "gone.onnx is missing"),
        (lambda m: m["graphs"]["cpu"].update(file="../a.onnx"), "outside"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(model, change, cause):
    edit(model, change)
    with pytest.raises(EdgeAacError, match=cause):
        Model.open(model.folder).graph("cpu")


@pytest.mark.parametrize(
    "content", [b"", b'{"name": "ba', b"[]", b"\xff\x00\x01", b"[" * 99_999], ids=len
)
def test_a_model_file_that_is_not_a_json_object_is_refused(model, content):
    (model.folder / "model.json").write_bytes(content)
    with pytest.raises(EdgeAacError, match=r"model\.json: damaged"):
        Model.open(model.folder)


def test_a_graph_cannot_be_a_link_out_of_the_folder(model, tmp_path):
    graph = model.folder / model.info.graphs["cpu"].file
    graph.symlink_to(graph.rename(tmp_path / "elsewhere.onnx"))
    with pytest.raises(EdgeAacError, match="outside"):
        model.graph("cpu")


def test_a_graph_cannot_keep_its_weights_in_another_file(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(stand_in_graph(), "split.onnx", save_as_external_data=True, location="weights")
    split = write_model(model.folder, model.info, {"cpu": Path("split.onnx").read_bytes()})
    with pytest.raises(EdgeAacError, match="external data"):
        split.graph("cpu")
