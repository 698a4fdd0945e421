import copy

import pytest
import torch
from torch import nn

from skinlab.building import build
from skinlab.models import Backbone, Classifier, Hybrid, ImageOnly, MetaBlock, TimmBackbone
from tests.options import option

SIZES = {"image_features": 30, "branch_features": [20, 10], "metadata_features": 14, "classes": 3}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def head_of(name):
    node = {key: value for key, value in option("fusion", name).items() if key not in ("members", "optimizers")}
    return build(node.get("head", node), "fusion", **SIZES)


@pytest.mark.parametrize(
    ("name", "dense_layers", "reads"),
    [
        ("image_only", [(30, 3)], [True, False]),
        ("metadata_concat", [(14, 64), (64, 32), (32, 3), (33, 3)], [True, True]),
        ("metablock", [(14, 30), (14, 30), (30, 3)], [True, True]),
        ("metadata_only", [(14, 64), (64, 32), (32, 3)], [False, True]),
        ("hybrid", [(20, 1024), (10, 1024), (2048, 512), (512, 3)], [True, False]),
        ("ensemble", [(30, 8), (8, 3)], [True, False]),
    ],
)
def test_each_head_has_its_papers_layers_and_reads_what_it_should(name, dense_layers, reads):
    head = head_of(name)
    linear = [layer for layer in head.modules() if isinstance(layer, nn.Linear)]
    assert [(layer.in_features, layer.out_features) for layer in linear] == dense_layers
    inputs = torch.randn(8, 30, requires_grad=True), torch.randn(8, 14, requires_grad=True)
    head(*inputs).square().sum().backward()
    assert [values.grad is not None and bool(values.grad.any()) for values in inputs] == reads
    assert head.eval()(inputs[0][:1], inputs[1][:1]).shape == (1, 3)


def test_metablock_follows_its_papers_equation():
    """sigmoid(tanh(f(metadata) * features) + g(metadata)), here with f(m) = 2m and g(m) = -m."""
    head = MetaBlock(image_features=1, metadata_features=1, classes=1).eval()
    for layer, weight in (head.scale[0], 2), (head.shift[0], -1), (head.output.layers[-1], 1):
        nn.init.constant_(layer.weight, weight)
        nn.init.zeros_(layer.bias)
    logits = head(torch.tensor([[0.25], [-3.0]]), torch.tensor([[1.0], [0.0]]))
    assert logits.ravel().tolist() == pytest.approx([0.36868, 0.5], abs=1e-5)  # sigmoid(0.46212 - 1), sigmoid(0)


def test_each_branch_normalises_for_itself_and_feeds_its_own_layer():
    def pixel(mean, deviation):
        return Backbone(nn.Flatten(), 1, [mean] * 3, [deviation] * 3)

    model = Classifier([pixel(0.5, 0.5), pixel(0.2, 0.1)], Hybrid([3, 3], classes=2))
    seen = []
    for branch in model.head.branches:
        branch.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    model(torch.tensor([0, 51, 255], dtype=torch.uint8).view(1, 3, 1, 1), torch.zeros(1, 0))
    torch.testing.assert_close(torch.cat(seen), torch.tensor([[-1, -0.6, 1], [-2, 0, 8]]))


@pytest.fixture
def model():
    backbone = TimmBackbone("test_resnet", 32, pretrained=False)
    return Classifier(backbone, ImageOnly(backbone.width, 3))


BATCH = torch.arange(4 * 3 * 32 * 32).remainder(251).to(torch.uint8).view(4, 3, 32, 32), torch.zeros(4, 0)


def test_under_bf16_the_backbone_is_half_and_the_classifier_is_float32(model):
    features = []
    model.backbones[0].register_forward_hook(lambda _, __, output: features.append(output))
    with torch.autocast("cpu", torch.bfloat16):
        logits = model(*BATCH)
    assert features[0].dtype == torch.bfloat16
    torch.testing.assert_close(logits, model.head(features[0].float(), BATCH[1]), rtol=0, atol=0)


def test_a_frozen_backbone_stays_out_of_training_mode(model):
    before = copy.deepcopy(model.backbones.state_dict())
    model.freeze_backbones(True)
    model.eval().train()(*BATCH).sum().backward()
    torch.testing.assert_close(model.backbones.state_dict(), before, rtol=0, atol=0)
    assert all((weight.grad is None) == name.startswith("backbones") for name, weight in model.named_parameters())
    model.freeze_backbones(False)
    assert all(module.training for module in model.modules())
