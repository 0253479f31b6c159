"""A recipe too small to learn anything, for tests of whole builds."""

import torch
import transformers

_RECIPE = """
licence = "MIT"
[data]
needs_recordings = false
lessons = 128
extra = 0
validation = 100
test = 2
live_hours = 0.01
[teacher]
schedule = { steps = 3, batch_size = 4 }
[teacher.shape]
encoder = "WHISPER"
layers = [1]
resnet = "RESNET"
width = 16
heads = 2
encoder_blocks = 1
decoder_blocks = 1
[students.tiny]
levels = ["int8"]
schedule = { steps = 4, batch_size = 4 }
[students.tiny.shape]
convolutions = [[4, 2, 2], [4, 2, 2], [4, 2, 2]]
width = 16
heads = 2
feed_forward = 16
blocks = 1
slots = 6
[quantize]
calibration = 128
schedule = { steps = 2, batch_size = 4 }
sparse_schedule = { steps = 7 }
"""


def write_resnet(folder):
    """With the head that the published ones have."""
    # With 8 channels or fewer, torch 2.13 can crash in a strided 1x1 convolution's backward pass.
    sizes = {"embedding_size": 16, "hidden_sizes": [16] * 4, "depths": [1] * 4}
    config = transformers.ResNetConfig(**sizes, layer_type="basic")
    model = transformers.ResNetForImageClassification(config)
    model.save_pretrained(folder / "resnet")
    return str(folder / "resnet")


def write_recipe(folder):
    """With a random Whisper and ResNet beside it."""
    torch.manual_seed(0)
    sizes = {"d_model": 12, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 12}
    config = transformers.WhisperConfig(**sizes, decoder_ffn_dim=12)
    transformers.WhisperModel(config).save_pretrained(folder / "whisper")
    recipe = _RECIPE.replace("WHISPER", str(folder / "whisper"))
    (folder / "tiny.toml").write_text(recipe.replace("RESNET", write_resnet(folder)))
    return folder / "tiny.toml"
