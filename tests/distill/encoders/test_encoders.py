"""The real transformers classes, with small random weights and the published input shapes."""

import json
import shutil
from fractions import Fraction

import numpy as np
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
soxr = pytest.importorskip("soxr")

from safetensors.torch import load_file, save_file  # noqa: E402

from edge_aac.distill.encoders import FrozenEncoder, checkpoint  # noqa: E402
from edge_aac.distill.settings import TeacherShape  # noqa: E402
from edge_aac.distill.sounds import load_sounds  # noqa: E402
from edge_aac.distill.teacher import Teacher  # noqa: E402
from edge_aac.distill.teacher_captioner import TeacherCaptioner  # noqa: E402
from edge_aac.distill.tokenizer import build_vocabulary  # noqa: E402
from edge_aac.distill.weights import Saved  # noqa: E402
from edge_aac.errors import EdgeAacError  # noqa: E402
from edge_aac.frontend import SAMPLE_RATE, STEP_SAMPLES, FrontEnd, count_steps  # noqa: E402

LAYERS = {"whisper": [1, 2], "ast": [1, 2], "clap": [2, 4, 5, 6], "fused": [2, 4, 5, 6]}
WIDTHS = {"whisper": 24, "ast": 32, "clap": 64, "fused": 64}
TEXT = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": 8}


def make(family):
    """A model with the heads that the published ones have, and its feature extractor."""
    if family == "whisper":
        sizes = {"d_model": 24, "encoder_layers": 3, "decoder_layers": 1, "encoder_ffn_dim": 24}
        return transformers.WhisperForConditionalGeneration(
            transformers.WhisperConfig(**sizes)
        ), transformers.WhisperFeatureExtractor()
    if family == "ast":
        config = transformers.ASTConfig(
            hidden_size=32, num_hidden_layers=3, num_attention_heads=2, intermediate_size=32
        )
        extractor = transformers.ASTFeatureExtractor(mean=-3.0, std=3.0)
        return transformers.ASTForAudioClassification(config), extractor
    audio = {
        "patch_embeds_hidden_size": 8,
        "hidden_size": 64,
        "depths": [2, 2, 1, 2],
        "num_attention_heads": [1, 1, 2, 2],
        "enable_fusion": family == "fused",
    }
    model = transformers.ClapModel(transformers.ClapConfig(audio_config=audio, text_config=TEXT))
    norm = model.audio_model.audio_encoder.batch_norm
    norm.running_mean.uniform_(-35, -25)
    norm.running_var.uniform_(300, 500)
    truncation = "fusion" if family == "fused" else "rand_trunc"
    return model, transformers.ClapFeatureExtractor(truncation=truncation)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """By family: the folder, the model and the feature extractor."""
    found = {}
    for family in LAYERS:
        torch.manual_seed(0)
        folder, (model, extractor) = tmp_path_factory.mktemp(family), make(family)
        model.save_pretrained(folder)
        extractor.save_pretrained(folder)
        found[family] = folder, model.eval(), extractor
    return found


@pytest.fixture(autouse=True)
def float32_on_the_cpu(monkeypatch):
    monkeypatch.setattr(checkpoint, "has_bfloat16", lambda: False)
    monkeypatch.setattr(checkpoint, "device", lambda: torch.device("cpu"))


def load(saved, family, layers=None):
    return FrozenEncoder(str(saved[family][0]), layers or LAYERS[family])


def copy(saved, family, tmp_path):
    return shutil.copytree(saved[family][0], tmp_path / "copy")


def noise(seconds, seed=0):
    """Its level wanders, so that no two steps are alike."""
    rng, count = np.random.default_rng(seed), round(seconds * SAMPLE_RATE)
    level = np.interp(np.linspace(0, 30, count), np.arange(31), 10 ** rng.uniform(-3, -1, 31))
    return (rng.normal(size=count) * level).astype(np.float32)


def normal(states):
    return torch.nn.functional.layer_norm(states, states.shape[-1:])


@pytest.mark.parametrize("family", LAYERS)
@pytest.mark.parametrize("lengths", [(0.01, 1.12), (9.95, 10.0, 10.08), (14.9, 15.0)])
def test_each_clip_gets_features_for_each_step_whatever_its_batch(saved, family, lengths):
    encoder, clips = load(saved, family), [noise(seconds) for seconds in lengths]
    features = encoder([np.zeros_like(clips[0]), *clips])
    steps = count_steps(len(clips[0]))
    assert features.shape == (len(clips) + 1, steps, len(LAYERS[family]), WIDTHS[family])
    assert features.dtype == torch.float16 and features.isfinite().all()
    torch.testing.assert_close(features[-1:], encoder(clips[-1:]), atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("family", LAYERS)
@pytest.mark.parametrize(
    ("seconds", "steps"), [(1.12, [0, 6]), (10, [3, 20, 40, 61]), (15, [10, 46, 47, 70, 91])]
)
def test_a_burst_changes_the_features_most_at_its_own_step(saved, family, seconds, steps):
    """Not at 15 s in step 92: AST's last patch lies there, and serves step 93 too."""
    # The tone sets the peak, so that Whisper's levelling is the same with and without the burst.
    hiss = np.random.default_rng(0).normal(0, 1e-3, round(seconds * SAMPLE_RATE))
    quiet = (hiss + 0.5 * np.sin(np.arange(len(hiss)) * np.pi / 8)).astype(np.float32)
    clips = [quiet.copy() for _ in steps]
    for clip, step in zip(clips, steps, strict=True):
        burst = np.random.default_rng(1).uniform(-0.5, 0.5, STEP_SAMPLES - 800)
        clip[step * STEP_SAMPLES + 400 :][: len(burst)] = burst
    before, *afters = load(saved, family)([quiet, *clips]).float()
    # A column of CLAP's last stage is two steps long.
    slack = torch.tensor([0, 0, 1, 1] if family in ("clap", "fused") else [0, 0])
    for after, step in zip(afters, steps, strict=True):
        peaks = (after - before).norm(dim=2).argmax(dim=0)
        assert ((peaks - step).abs() <= slack).all(), (step, peaks)


@torch.inference_mode()
def test_whisper_agrees_with_its_own_forward_at_30_seconds(saved):
    clip, model = noise(30), saved["whisper"][1].model.encoder
    mel = torch.from_numpy(FrontEnd(400, 160, 80)(clip))[None, :3000]
    own = normal(model(mel.mT, output_hidden_states=True).hidden_states[2])[0, :1496]
    ours = load(saved, "whisper")([clip[: 187 * STEP_SAMPLES]])[0, :, 1].float()
    assert (ours - own.reshape(187, 8, -1).mean(dim=1))[:-1].abs().max() < 0.02


@torch.inference_mode()
def test_ast_agrees_with_its_own_forward_at_its_native_length(saved):
    clip, (_, model, extractor) = noise(10.24), saved["ast"]
    inputs = extractor(clip, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    hidden = model(**inputs, output_hidden_states=True).hidden_states
    ours = load(saved, "ast")([clip])[0].float()
    for index, layer in enumerate(LAYERS["ast"]):
        columns = normal(hidden[layer])[0, 2:].reshape(12, 101, -1).mean(dim=0)
        # Patch n is centred on 0.1 n + 0.0875 s, so is the nearest to frames 10 n + 4 to 10 n + 13.
        frames = columns[((torch.arange(1024) - 4) // 10).clamp(0, 100)]
        own = frames.reshape(64, 16, -1).mean(dim=1)
        torch.testing.assert_close(ours[:, index], own, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("family", ["clap", "fused"])
@torch.inference_mode()
def test_clap_agrees_with_its_own_forward_at_its_native_length(saved, family):
    clip, (_, model, extractor) = noise(10), saved[family]
    wide = soxr.resample(clip, SAMPLE_RATE, 48_000)
    mel = extractor(wide, sampling_rate=48_000, return_tensors="pt")["input_features"].float()
    # Its last state is normalised and unfolded by the model itself: (channels, rows, columns).
    last = model.audio_model(mel, is_longer=torch.tensor([[False]])).last_hidden_state
    frames = last[0].mean(dim=1).T[((torch.arange(1008) + 0.5) * 32 / 1000).long().clamp(max=31)]
    own = frames.reshape(63, 16, -1).mean(dim=1)
    error = (load(saved, family, [1, 7])([clip])[0, :, 1] - own).abs().amax(dim=1)
    # At some columns' edges, a frame falls on the other side.
    assert error.median() < 2e-3 and error.max() < own.diff(dim=0).abs().max() / 8


@pytest.mark.parametrize("family", LAYERS)
def test_later_layers_are_dropped_and_change_nothing(saved, family):
    short, long = load(saved, family, [1]), load(saved, family, [1, 2])
    assert len(list(short.module.parameters())) < len(list(long.module.parameters()))
    assert torch.equal(short([noise(2)])[:, :, 0], long([noise(2)])[:, :, 0])


@pytest.mark.parametrize("family", LAYERS)
def test_bfloat16_gives_nearly_the_same_features(saved, family, monkeypatch):
    exact = load(saved, family)([noise(2)])
    monkeypatch.setattr(checkpoint, "has_bfloat16", lambda: True)
    assert 0 < (load(saved, family)([noise(2)]) - exact).abs().mean() < 0.03


@pytest.mark.parametrize("kind", ["ClapAudioModel", "ClapAudioModelWithProjection"])
def test_claps_audio_half_loads_alone(saved, tmp_path, kind):
    _, model, extractor = saved["clap"]
    half = getattr(transformers, kind)(model.config.audio_config)
    getattr(half, "audio_model", half).load_state_dict(model.audio_model.state_dict())
    half.save_pretrained(tmp_path)
    extractor.save_pretrained(tmp_path)
    alone = FrozenEncoder(str(tmp_path), LAYERS["clap"])
    assert torch.equal(alone([noise(2)]), load(saved, "clap")([noise(2)]))


@pytest.mark.parametrize("family", ["ast", "clap"])
def test_a_teacher_captions_with_it(saved, tmp_path, family):
    sizes = {"width": 16, "heads": 2, "encoder_blocks": 1, "decoder_blocks": 1}
    shape = TeacherShape(encoder=str(saved[family][0]), layers=LAYERS[family], **sizes)
    sounds = load_sounds()
    phrase = sounds["rain"].phrasings[0][0]
    teacher = Teacher(shape, build_vocabulary([phrase], {phrase: 0}), list(sounds), WIDTHS[family])
    Saved(tmp_path, "teacher").write(teacher)
    text, scores = TeacherCaptioner(tmp_path).caption(noise(22))
    assert text == phrase and scores.shape == (len(sounds),)


def test_a_pickle_loads_only_if_it_holds_nothing_but_tensors(saved, tmp_path):
    folder = copy(saved, "clap", tmp_path)
    weights = saved["clap"][1].state_dict()
    (folder / "model.safetensors").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    pickled = FrozenEncoder(str(folder), LAYERS["clap"])
    assert torch.equal(pickled([noise(2)]), load(saved, "clap")([noise(2)]))
    torch.save({**weights, "note": Fraction(1, 2)}, folder / "pytorch_model.bin")
    with pytest.raises(EdgeAacError, match="a pickle of more than tensors"):
        FrozenEncoder(str(folder), [1])


def test_a_checkpoints_own_code_is_never_imported(saved, tmp_path):
    folder = copy(saved, "ast", tmp_path)
    (folder / "own.py").write_text("raise SystemExit('imported')")
    own = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    edit(folder / "config.json", auto_map=own)
    assert FrozenEncoder(str(folder), [1])([noise(2)]).isfinite().all()
    edit(folder / "config.json", model_type="own")
    with pytest.raises(EdgeAacError, match="its model_type is 'own', not one of whisper"):
        FrozenEncoder(str(folder), [1])


def edit(path, **fields):
    path.write_text(json.dumps({**json.loads(path.read_text()), **fields}))


def drop_a_weight(path):
    weights = load_file(path)
    del weights[next(key for key in weights if "projection" in key)]
    save_file(weights, path)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("", shutil.rmtree, "there is no such folder"),
        ("", lambda path: shutil.rmtree(path) or path.touch(), "it is a file"),
        ("config.json", lambda path: path.unlink(), "no config.json"),
        ("config.json", lambda path: path.write_text("{"), "not a valid JSON"),
        ("config.json", lambda path: edit(path, model_type="wav2vec2"), "is 'wav2vec2', not"),
        ("config.json", lambda path: edit(path, intermediate_size=8), "do not fit config.json"),
        ("preprocessor_config.json", lambda path: path.unlink(), "preprocessor_config.json"),
        ("preprocessor_config.json", lambda path: edit(path, max_length=512), r"are \(512, 128"),
        ("model.safetensors", lambda path: path.unlink(), "no file named model.safetensors"),
        ("model.safetensors", lambda path: path.write_bytes(b"cut short"), "header"),
        ("model.safetensors", drop_a_weight, "1 weight.s. are missing"),
    ],
)
def test_a_damaged_folder_is_refused_in_one_line(saved, tmp_path, file, damage, message):
    folder = copy(saved, "ast", tmp_path)
    damage(folder / file)
    with pytest.raises(EdgeAacError, match=f"^cannot load the encoder .*{message}.*$"):
        FrozenEncoder(str(folder), [1])


@pytest.mark.parametrize(
    ("family", "layers", "message"),
    [
        ("whisper", [2, 4], "layers 1 to 3"),
        ("ast", [0], "layers 1 to 3"),
        ("clap", [8], "layers 1 to 7"),
        ("clap", [2, 2], "twice"),
    ],
)
def test_wrong_layers_are_refused(saved, family, layers, message):
    with pytest.raises(EdgeAacError, match=message):
        load(saved, family, layers)
