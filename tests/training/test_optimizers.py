import copy

import pytest
import torch
from torch import nn

from skinlab.building import build
from skinlab.models import Backbone, Classifier, Hybrid, ImageOnly
from skinlab.training import Optimizer
from tests.options import option, options

IMAGES = torch.randint(256, (6, 3, 8, 8), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def backbone(batch_norm=True):
    layers = nn.Conv2d(3, 4, 3, bias=not batch_norm), nn.BatchNorm2d(4) if batch_norm else nn.Identity()
    return Backbone(nn.Sequential(*layers, nn.Tanh(), nn.AdaptiveAvgPool2d(1), nn.Flatten()), 8)


@pytest.fixture
def single():
    torch.manual_seed(0)
    return Classifier(backbone(), ImageOnly(4, 2)).to(memory_format=torch.channels_last)


@pytest.fixture
def hybrid():
    torch.manual_seed(0)
    return Classifier([backbone(batch_norm=False), backbone()], Hybrid([4, 4], 2, branch_width=8, hidden=[8]))


def configured(name, branches=(), **changes):
    return build(option("optimizer", name) | changes, "optimizer", branches=branches)


def take_steps(model, *optimizers):
    for _ in range(3):
        model.zero_grad()
        nn.functional.cross_entropy(model(IMAGES, torch.zeros(6, 0)), torch.arange(6) % 2).backward()
        for optimizer in optimizers:
            optimizer.step()


def assert_same_weights(model, other):
    torch.testing.assert_close(model.state_dict(), other.state_dict())


@pytest.mark.parametrize(
    ("name", "kind", "arguments", "decay"),
    [
        ("sgd", torch.optim.SGD, {"lr": 1e-2, "momentum": 0.9}, 0),
        ("adam", torch.optim.Adam, {"lr": 1e-3}, 0),
        ("adamw", torch.optim.AdamW, {"lr": 1e-3}, 0.05),
        ("rmsprop", torch.optim.RMSprop, {"lr": 1e-3, "alpha": 0.9}, 0),
    ],
)
def test_each_option_steps_as_torchs_plain_version(single, name, kind, arguments, decay):
    plain = copy.deepcopy(single).to(memory_format=torch.contiguous_format)
    groups = [{"params": [weight], "weight_decay": decay * (weight.ndim > 1)} for weight in plain.parameters()]
    take_steps(plain, kind(groups, **arguments))
    optimizer = configured(name)(single)
    take_steps(single, optimizer)
    assert_same_weights(single, plain)
    assert optimizer.defaults.get("fused", False) == (name != "rmsprop")


def test_the_head_can_have_its_own_decay_and_biases_have_none(single):
    groups = Optimizer(weight_decay=0.1, head_weight_decay=0.2)(single).param_groups
    decays = {weight: group["weight_decay"] for group in groups for weight in group["params"]}
    assert [decays[weight] for weight in single.parameters()] == [0.1, 0, 0, 0.2, 0]


@pytest.mark.parametrize("name", options("optimizer"))
def test_a_backbone_is_unchanged_while_frozen_and_learns_afterwards(single, name):
    optimizer, before = configured(name, weight_decay=0.1)(single), copy.deepcopy(single.backbones)
    single.freeze_backbones(True)
    take_steps(single, optimizer)
    torch.testing.assert_close(single.backbones.state_dict(), before.state_dict(), rtol=0, atol=0)
    single.freeze_backbones(False)
    take_steps(single, optimizer)
    assert not any(map(torch.equal, single.backbones.parameters(), before.parameters()))


def paper_3s(model):
    return configured("adam", branches=[configured("rmsprop"), configured("adam")])(model)


def test_a_hybrid_steps_as_three_separate_optimisers(hybrid):
    plain = copy.deepcopy(hybrid)
    first, second = ([*plain.backbones[n].parameters(), *plain.head.branches[n].parameters()] for n in (0, 1))
    take_steps(
        plain,
        torch.optim.RMSprop(first, lr=1e-4, alpha=0.9),
        torch.optim.Adam(second, lr=1e-3),
        torch.optim.Adam(plain.head.output.parameters(), lr=1e-4),
    )
    take_steps(hybrid, paper_3s(hybrid))
    assert_same_weights(hybrid, plain)


def test_a_hybrids_restored_optimiser_goes_on_alike_and_obeys_the_schedule(hybrid):
    optimizer = paper_3s(hybrid)
    take_steps(hybrid, optimizer)
    twin = copy.deepcopy(hybrid)
    restored = paper_3s(twin)
    restored.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    take_steps(hybrid, optimizer)
    take_steps(twin, restored)
    assert_same_weights(hybrid, twin)

    for group in restored.param_groups:
        group["lr"] = 0.0
    take_steps(twin, restored)
    assert all(map(torch.allclose, hybrid.parameters(), twin.parameters()))
