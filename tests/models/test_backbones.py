import re
import shutil
import urllib.error

import huggingface_hub.constants
import pytest
import safetensors.torch
import timm
import torch
import torchvision

from skinlab.building import build
from skinlab.errors import UserError
from skinlab.models import TimmBackbone, TorchvisionBackbone
from tests.helpers import tiny
from tests.options import option, options

WIDTHS = {
    "alexnet": 4096,
    "convnext_tiny": 768,
    "densenet121": 1024,
    "densenet161": 2208,
    "dinov2_small": 384,
    "inception_v4": 1536,
    "resnet18": 512,
    "resnet50": 2048,
    "resnet101": 2048,
    "resnext50": 2048,
    "squeezenet": 512,
    "vgg16": 4096,
    "xception": 2048,
}
IMAGENET, HALVES = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)), ((0.5,) * 3, (0.5,) * 3)
CLIP = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def images(size):
    return torch.randint(256, (2, 3, size, size), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def normalised(pixels, statistics):
    return torchvision.transforms.functional.normalize(pixels / 255, *statistics)


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """No network, and nothing downloaded earlier."""

    def unreachable(*_, **__):
        raise urllib.error.URLError("the network is unreachable")

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setattr(torch.hub, "download_url_to_file", unreachable)


@pytest.mark.parametrize(
    "name", [name if name in ("resnet18", "squeezenet") else slow(name) for name in options("backbone")]
)
def test_every_option_gives_its_width_and_learns(offline, name):
    backbone = build(option("backbone", name) | {"pretrained": False}, "backbone", image_size=84)
    features = backbone(images(84))
    assert features.shape == (2, backbone.width) == (2, WIDTHS[name])
    features.square().sum().backward()
    assert all(parameter.grad is not None for parameter in backbone.parameters())


@pytest.mark.parametrize(
    ("name", "width", "statistics"),
    [
        ("resnet10t.c3_in1k", 512, IMAGENET),
        slow("vgg11.tv_in1k", 4096, IMAGENET),
        ("tf_mobilenetv3_small_minimal_100.in1k", 1024, HALVES),
        ("test_convnext.r160_in1k", 64, HALVES),
        ("test_vit.r160_in1k", 64, HALVES),
        slow("vit_base_patch32_clip_224.laion2b_ft_in1k", 768, CLIP),
        slow("legacy_xception.tf_in1k", 2048, HALVES),
        slow("inception_v4.tf_in1k", 1536, HALVES),
    ],
)
def test_mean_deviation_and_width_come_from_the_network(name, width, statistics):
    backbone = TimmBackbone(name, 96, pretrained=False).eval()
    seen = []
    backbone.network.register_forward_pre_hook(lambda network, inputs: seen.extend(inputs))
    with torch.no_grad():
        assert backbone(images(96)).shape == (2, backbone.width) == (2, width)
    torch.testing.assert_close(seen[0], normalised(images(96), statistics))


@pytest.mark.slow
def test_vgg_without_its_dense_layers_gives_the_pooled_channels():
    backbone = TimmBackbone("vgg11", 32, pretrained=False, dense_layers=False)
    assert backbone.width == 512
    assert sum(parameter.numel() for parameter in backbone.parameters()) < 10**7


def test_measuring_the_width_leaves_batch_norm_untouched():
    backbone = TimmBackbone("test_resnet", 32, pretrained=False)
    assert backbone.training
    assert backbone.network.bn1.num_batches_tracked == 0


@pytest.mark.parametrize(("name", "rate"), [("test_resnet", 1e-3), ("test_convnext", 1e-4), ("test_vit", 2e-5)])
def test_the_rate_follows_the_kind_of_network(name, rate):
    assert TimmBackbone(name, 32, pretrained=False).learning_rate == rate


@pytest.mark.parametrize(
    ("name", "classes", "file"),
    [("test_resnet", 1000, "w.safetensors"), ("test_convnext", 7, "w.pth"), ("test_vit", 0, "pytorch_model.bin")],
)
def test_a_local_file_gives_the_features_of_the_network_that_it_came_from(offline, tmp_path, name, classes, file):
    source = timm.create_model(name, num_classes=classes).eval()
    (safetensors.torch.save_file if file.endswith("safetensors") else torch.save)(source.state_dict(), tmp_path / file)
    source.reset_classifier(0)
    statistics = source.pretrained_cfg["mean"], source.pretrained_cfg["std"]
    features = TimmBackbone(name, 160, weights=tmp_path / file).eval()(images(160))
    torch.testing.assert_close(features, source(normalised(images(160), statistics)))


def test_a_transformers_weights_fit_another_image_size(offline, tmp_path):
    source = timm.create_model("test_vit")
    torch.save(source.state_dict(), tmp_path / "w.pth")
    assert TimmBackbone("test_vit", 48, weights=tmp_path / "w.pth").network.cls_token.equal(source.cls_token)


@pytest.mark.parametrize(
    ("name", "published"),
    [("squeezenet1_1", "squeezenet1_1-b8a52dc0.pth"), slow("alexnet", "alexnet-owt-7be5be79.pth")],
)
def test_torchvisions_networks_load_from_a_file_or_a_download(offline, tmp_path, monkeypatch, name, published):
    source = torchvision.models.get_model(name).eval()
    torch.save(source.state_dict(), tmp_path / published)
    monkeypatch.setattr(
        torch.hub, "download_url_to_file", lambda url, to, *_, **__: shutil.copy(tmp_path / url.split("/")[-1], to)
    )
    maps = source.features(normalised(images(224), IMAGENET))
    expected = source.classifier[:-1](maps.flatten(1)) if name == "alexnet" else maps.mean(dim=(2, 3))
    for weights in tmp_path / published, None:
        torch.testing.assert_close(TorchvisionBackbone(name, weights=weights).eval()(images(224)), expected)


class _RunsCode:
    def __reduce__(self):
        return print, ("code ran",)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda state: {"other": torch.zeros(1)}, "it lacks conv1"),
        (lambda state: {key: value for key, value in state.items() if "layer4" not in key}, "it lacks layer4"),
        (lambda state: state | {"layer1.1.conv1.weight": torch.zeros(1)}, "it also has layer1.1"),
        (lambda state: state | {"bn1.weight": torch.zeros(1)}, "size mismatch"),
        (lambda state: state | {"extra": _RunsCode()}, ""),
    ],
    ids=["unrelated", "shallower", "deeper", "narrower", "pickled code"],
)
def test_another_networks_file_is_refused(tmp_path, capsys, change, reason):
    torch.save(change(timm.create_model("test_resnet").state_dict()), tmp_path / "w.pth")
    with pytest.raises(UserError, match=f"does not hold weights for test_resnet .*{reason}"):
        TimmBackbone("test_resnet", 32, weights=tmp_path / "w.pth")
    assert "code ran" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "address"),
    [("resnet18", "huggingface.co/timm/resnet18.a1_in1k"), ("squeezenet", "models/squeezenet1_1-b8a52dc0.pth")],
)
def test_without_a_network_the_run_stops_and_says_what_to_do(skinlab, offline, tmp_path, name, address):
    outcome = skinlab("train", *tiny(f"backbone={name}", "backbone.pretrained=true"))
    assert outcome.code == 1
    assert re.search(f"{address}.*backbone.weights=FILE.*backbone.pretrained=false", outcome.err)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["backbone.name=resnet188"], "Did you mean resnet18"),
        (["backbone.name=resnet18.no_such_tag"], "timm has no model"),
        (["backbone.name=resnet200", "backbone.pretrained=true"], "no pretrained weights"),
        (["backbone.weights=absent.pth", "backbone.pretrained=true"], "absent.pth is not a file"),
        (["backbone.weights=w.pth"], "no effect with backbone.pretrained=false"),
        (["backbone=squeezenet", "image_size=16"], "cannot take image_size=16"),
        (["+backbone.dense_layers=false"], "is for VGG networks"),
    ],
)
def test_mistakes_are_named(skinlab, offline, overrides, message):
    outcome = skinlab("train", *tiny(*overrides))
    assert outcome.code == 1
    assert message in outcome.err
