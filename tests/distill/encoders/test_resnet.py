import pytest
import torch

from edge_aac.distill.encoders.resnet import ResNet
from edge_aac.distill.settings import USUAL_FRONTEND, Schedule
from edge_aac.distill.training import device, train
from edge_aac.distill.workspace import Workspace
from edge_aac.errors import EdgeAacError
from tests.distill.tiny import write_recipe, write_resnet


def random_mel(steps):
    frames = steps * USUAL_FRONTEND.frames_per_step
    return torch.rand(2, frames, USUAL_FRONTEND.n_mels, device=device())


@pytest.mark.parametrize("steps", [7, 16, 93])
def test_a_sound_changes_the_states_of_its_own_time(tmp_path, steps):
    torch.manual_seed(0)
    resnet, mel = ResNet(write_resnet(tmp_path), 6).to(device()).eval(), random_mel(steps)
    mel[1] = mel[0]
    mel[1, -16:] += 3
    plain, changed = resnet(mel)
    assert plain.shape == (steps, 6)
    assert (plain - changed).norm(dim=1).argmax() >= steps - 4


def test_its_pretrained_weights_move_less_than_its_new_ones(tmp_path):
    torch.manual_seed(0)
    resnet = ResNet(write_resnet(tmp_path), 6).to(device())
    weights = resnet.pretrained.embedder.embedder.convolution.weight, resnet.project.weight
    before = [weight.detach().clone() for weight in weights]

    def losses(_):
        return {"error": (resnet(random_mel(8)).float() - 1).square().mean()}

    train(resnet, losses, list, Schedule(steps=3), Workspace(tmp_path).job("resnet"))
    old, new = ((now - then).std() for now, then in zip(weights, before, strict=True))
    assert 0 < old < new / 2


def test_another_kind_of_model_is_refused(tmp_path):
    write_recipe(tmp_path)
    with pytest.raises(EdgeAacError, match="'whisper', not resnet"):
        ResNet(str(tmp_path / "whisper"), 6)
