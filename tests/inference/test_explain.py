import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import skinlab as package
from skinlab.inference.explanations import heat_maps
from skinlab.inference.model import TrainedModel
from tests.helpers import train_tiny

SIDE, SPOT = 64, 16


def plant(folder, count):
    """Half of the images have a blue square somewhere. Returns each square's corner."""
    folder.mkdir()
    random, corners = np.random.default_rng(0), {}
    for number in range(count):
        pixels = random.normal([200, 160, 140], 12, (SIDE, SIDE, 3)).clip(0, 255).astype(np.uint8)
        if number % 2:
            y, x = corners[f"{number}"] = random.integers(0, SIDE - SPOT, 2)
            pixels[y : y + SPOT, x : x + SPOT] = 40, 60, 200
        Image.fromarray(pixels).save(folder / f"{number}.png")
    labels = ["marked" if number % 2 else "clean" for number in range(count)]
    pd.DataFrame({"image": range(count), "label": labels}).to_csv(folder / "labels.csv", index=False)
    return corners


@pytest.mark.parametrize(
    "network",
    [
        ["backbone.name=test_resnet"],
        pytest.param(["backbone.name=test_vit"], marks=pytest.mark.slow),
        pytest.param(["fusion=hybrid", "fusion.members=[test_resnet,test_vit]"], marks=pytest.mark.slow),
        pytest.param(["fusion=ensemble", "fusion.members=[test_resnet,test_vit]"], marks=pytest.mark.slow),
    ],
    ids=lambda overrides: overrides[0],
)
def test_the_map_finds_a_planted_cause(tmp_path, network):
    corners = plant(tmp_path / "data", 120)
    data = "data=local", f"data.root={tmp_path / 'data'}", f"image_size={SIDE}", f"cache_size={SIDE}"
    training = "augmentation=none", "trainer.max_epochs=6", "trainer.monitor=loss", "optimizer.lr=0.001"
    run = train_tiny(tmp_path / "runs", *data, *training, *network)
    assert run.metrics["test"]["accuracy"] > 0.9
    model, rows = TrainedModel.open(run.folder), run.cohort.table.query("split != 'train' and label == 'marked'")
    maps = heat_maps(model, [model.pixels(path) for path in rows["path"]], rows, ["marked"] * len(rows))
    peaks = np.array([np.unravel_index(heat.argmax(), heat.shape) for heat in maps])
    centres = np.array([corners[name] for name in rows["image_id"]]) + SPOT / 2
    assert (np.abs(peaks - centres).max(axis=1) <= SPOT).mean() > 0.85  # a quarter would by chance


def test_a_map_equals_the_class_activation_map(tmp_path):
    """With two classes and average pooling, Grad-CAM is the feature map weighted by the head's weights."""
    plant(tmp_path / "data", 24)
    run = train_tiny(tmp_path, "data=local", f"data.root={tmp_path / 'data'}", "image_size=160", "cache_size=160")
    model, rows = TrainedModel.open(run.folder), run.cohort.table.head(1)
    pixels, (network,) = model.pixels(rows["path"][0]), model.classifiers
    backbone, weights = network.backbones[0], network.head.layers[-1].weight
    images = torch.from_numpy(pixels).permute(2, 0, 1)[None]
    features = backbone.network.forward_features((images - backbone.mean) / backbone.std)[0]
    cam = torch.einsum("c,chw->hw", weights[1] - weights[0], features)
    cam = torch.nn.functional.interpolate(cam[None, None], 160, mode="bicubic")[0, 0]
    sign, name = (1, "marked") if cam.max() > 0 else (-1, "clean")
    expected = (sign * cam).clamp(min=0)
    np.testing.assert_allclose(heat_maps(model, [pixels], rows, [name])[0], expected / expected.max(), atol=1e-3)


def test_each_fusion_is_explained(skinlab, each_run):
    row = each_run.cohort.part("test").dropna().iloc[0]
    options = "--metadata", each_run.folder / "cohort.csv", "--class", "melanoma"
    assert skinlab("explain", each_run.folder, row["path"], *options, "--out", "why").code == 0
    (found,) = pd.read_csv("why/explanations.csv", keep_default_na=False).to_dict("records")
    model, known = package.load(each_run.folder), row[["age", "sex", "site"]].to_dict()
    assert found["probability"] == pytest.approx(model.predict(row["path"], known)["p_melanoma"][0], abs=1e-5)
    assert [name for name in found if name.startswith("effect_")] == [f"effect_{name}" for name in model.fields]
    for field in model.fields:
        lacking = model.predict(row["path"], known | {field: None})["p_melanoma"][0]
        assert found[f"effect_{field}"] == pytest.approx(found["probability"] - lacking, abs=1e-5)
    has_images = model.models[0].uses_images
    assert [Image.open(path).size for path in Path("why").glob("*.png")] == [(448, 448)] * has_images
    page = each_run.report_file.read_text()
    mistakes = page.partition('id="mistakes"')[2].partition("<h2")[0].count("<figure>")
    assert page.count('alt="what led to the answer"') == mistakes * has_images


def test_a_network_that_allows_no_map_still_finishes_its_run(tmp_path, monkeypatch, capsys):
    def refuse(*_):
        raise AssertionError

    monkeypatch.setattr("skinlab.workflows.gallery.heat_maps", refuse)
    assert train_tiny(tmp_path).finished
    assert "The report has no heat maps" in capsys.readouterr().out


def test_mistakes_are_named(skinlab, plain):
    image = shutil.copy(plain.cohort.table["path"][0], "a.jpg")
    assert "Choose from: basal_cell_carcinoma" in skinlab("explain", plain.folder, image, "--class", "freckle").err
    Path("b.jpg").write_text("no image")
    outcome = skinlab("explain", plain.folder, "b.jpg", image, "--out", ".")
    assert (outcome.code, "b.jpg" in outcome.err, Path("a.heat_map.png").exists()) == (1, True, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size", "cells"),
    [("swin_tiny_patch4_window7_224", 224, 7), ("vit_small_patch14_reg4_dinov2", 84, 6), ("densenet121", 128, 4)],
)
def test_other_layouts_give_a_grid(name, size, cells):
    from skinlab.inference.explanations import _feature_layer, _grid
    from skinlab.models import TimmBackbone

    backbone, outputs = TimmBackbone(name, size, pretrained=False).eval(), []
    _feature_layer(backbone, size).register_forward_hook(lambda module, inputs, output: outputs.append(output))
    backbone(torch.zeros(1, 3, size, size))
    assert _grid(outputs[0][0]).shape == (cells, cells)
