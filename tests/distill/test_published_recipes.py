"""The clotho and audiocaps recipes, shrunk, on stand-ins and with a random AST."""

import re

import pytest
import torch
import transformers

from edge_aac.distill.recipe import BUNDLED, read_recipe
from edge_aac.distill.stages import Build
from edge_aac.distill.weights import Saved
from edge_aac.model import Model
from tests.distill.sources.made import clotho, esc50, record, table

SHRUNK = {
    **dict.fromkeys(["lessons", "extra", "validation", "test", "calibration"], 4),
    **{"steps": 2, "width": 12, "heads": 2, "feed_forward": 12, "blocks": 1},
    **{"encoder_blocks": 1, "decoder_blocks": 1},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, small_shards):
    folder = tmp_path_factory.mktemp("published")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.ASTConfig(**sizes, max_length=128, frequency_stride=56)
    transformers.ASTForAudioClassification(config).save_pretrained(folder / "ast")
    transformers.ASTFeatureExtractor(max_length=128).save_pretrained(folder / "ast")
    esc50(folder / "esc50")
    for at, subset in enumerate(["development", "validation", "evaluation"]):
        clips = {f"{subset}{n}.wav": (f"9{at}{n}", "licenses/by/3.0") for n in range(2)}
        clotho(folder / "clotho", folder / "clotho", subset, clips)
    for at, split in enumerate(["train", "val", "test"]):
        videos = [f"video_{at}{n:04}" for n in range(3)]
        record(folder / "audiocaps" / split, *(f"Y{video}.wav" for video in videos[1:]))
        header = "audiocap_id,youtube_id,start_time,caption"
        rows = (f"1,{video},30,A kettle hisses" for video in videos)
        table(folder / "audiocaps" / f"{split}.csv", header, *rows)
    return folder


@pytest.mark.parametrize("name", ["clotho", "audiocaps"])
def test_the_recipe_runs_from_the_published_layout_to_a_model(folder, name):
    text = (BUNDLED / f"{name}.toml").read_text().replace("[data]", "[data]\nlive_hours = 0.005")
    text = re.sub(r'"MIT/ast-.*"', f"'{folder / 'ast'}'", text)
    text = re.sub("convolutions = .*", "convolutions = [[4, 2, 2], [4, 2, 2], [4, 2, 2]]", text)
    for key, value in SHRUNK.items():
        text = re.sub(rf"\b{key} = [\d_]+", f"{key} = {value}", text)
    (folder / "shrunk.toml").write_text(text)
    data = [str(folder / name), str(folder / "esc50")]
    build = Build(read_recipe(str(folder / "shrunk.toml")), data, folder / "out")
    info = Model.open(build.model(name, "fp32")).info
    teacher = Saved(build.teacher(), "teacher").description()
    assert teacher["shape"]["layers"] == [6, 8, 10, 12]
    assert {"kettle", "hisses"} <= set(teacher["lexicon"]["tokens"])
    assert info.provenance["teacher_encoder"] == str(folder / "ast")
    assert info.licence == build.recipe.licence
