import pickle
import threading
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import skinlab as package
from skinlab.building import build
from skinlab.inference import acceleration
from skinlab.inference.acceleration import accelerated, has_onednn
from skinlab.models import Backbone, TimmBackbone
from tests.profiling import operators

BACKBONES = sorted((Path(__file__).parents[2] / "conf/backbone").glob("*.yaml"))
needs_onednn = pytest.mark.skipif(not has_onednn(), reason="oneDNN is used on x86 only")


def loaded(backbone):
    """As a trained one is: batch norm does something, and the weights are channels last."""
    for layer in backbone.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.1)
            nn.init.uniform_(layer.weight, 0.5, 1)
    return backbone.eval().requires_grad_(False).to(memory_format=torch.channels_last)


def made_of(*layers):
    return loaded(Backbone(nn.Sequential(*layers, nn.AdaptiveAvgPool2d(2), nn.Flatten()), 16))


def images(count, size=16):
    return torch.randint(256, (count, size, size, 3), dtype=torch.uint8).permute(0, 3, 1, 2)


@torch.inference_mode()
def assert_same_features(backbone, size=16, counts=(2, 1, 2)):
    batches = [images(count, size) for count in counts]
    expected, layers = [backbone(batch) for batch in batches], [type(layer) for layer in backbone.modules()]
    twin = accelerated(backbone)
    for batch, features in zip(batches, expected, strict=True):
        torch.testing.assert_close(twin(batch), features, rtol=0, atol=1e-5 * features.abs().max())
    assert [type(layer) for layer in backbone.modules()] == layers
    assert torch.equal(backbone(batches[0]), expected[0])


@given(
    kernel=st.sampled_from([1, 3, (1, 7), 4]),
    stride=st.sampled_from([1, 2, (2, 1)]),
    padding=st.sampled_from([0, 1, (0, 3), "valid"]),
    dilation=st.integers(1, 2),
    groups=st.sampled_from([1, 2, 6]),
    bias=st.booleans(),
    padding_mode=st.sampled_from(["zeros", "reflect"]),
)
def test_any_convolution_gives_what_torch_gives(kernel, **options):
    layers = nn.Conv2d(3, 6, 1), nn.BatchNorm2d(6), nn.Conv2d(6, 12, kernel, **options)
    assert_same_features(made_of(*layers, nn.LazyLinear(5, bias=options["bias"])))


@pytest.mark.parametrize("name", ["test_resnet", "test_efficientnet", "test_convnext", "test_vit"])
def test_each_family_gives_the_same_features(name):
    assert_same_features(loaded(TimmBackbone(name, 32, pretrained=False)), 32)


@pytest.mark.slow
@pytest.mark.parametrize("file", BACKBONES, ids=lambda file: file.stem)
def test_each_backbone_gives_the_same_features(file):
    backbone = build(yaml.safe_load(file.read_text()) | {"pretrained": False, "image_size": 84}, "backbone")
    assert_same_features(loaded(backbone), 84, counts=(2, 1))


class Untraceable(nn.Module):
    def forward(self, values):
        return values if values.sum() > 0 else -values


class Doubling(nn.Conv2d):
    def forward(self, values):
        return 2 * super().forward(values)


class Locked(nn.Identity):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


@pytest.mark.parametrize("layer", [Untraceable(), Doubling(4, 4, 3), Locked()], ids=lambda layer: type(layer).__name__)
def test_a_users_own_layer_gives_the_same_features(layer):
    assert_same_features(made_of(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), layer))


class Tapped(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Conv2d(3, 4, 3)
        self.inner.register_forward_hook(lambda layer, inputs, output: setattr(self, "tapped", output))

    def forward(self, values):
        self.inner(values)
        return self.tapped


def test_a_network_that_reads_its_features_through_a_hook_gives_the_same_features():
    assert_same_features(made_of(Tapped()))


@needs_onednn
@torch.inference_mode()
def test_weights_are_packed_once_and_batch_norm_is_gone():
    twin = accelerated(made_of(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Linear(14, 5)))
    assert "mkldnn::_reorder_convolution_weight" in operators(lambda: twin(images(2)))
    later = operators(lambda: twin(images(2)))
    assert {"mkldnn::_convolution_pointwise", "mkldnn::_linear_pointwise"} <= later
    assert not {"mkldnn::_reorder_convolution_weight", "aten::batch_norm"} & later
    assert "mkldnn::_reorder_convolution_weight" in operators(lambda: twin(images(1)))


def test_another_device_or_processor_keeps_torchs_layers(monkeypatch):
    backbone = made_of(nn.Conv2d(3, 4, 3))
    with monkeypatch.context() as patch:
        patch.setattr(acceleration, "has_onednn", lambda: False)
        assert type(accelerated(backbone).network[0]) is nn.Conv2d
    assert type(accelerated(backbone.to("meta")).network[0]) is nn.Conv2d


def test_a_model_that_has_predicted_can_be_sent_to_another_process(plain):
    model, paths = package.load(plain.folder, device="cpu"), plain.cohort.part("test")["path"][:2]
    before = model.predict(paths)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).predict(paths), before)
