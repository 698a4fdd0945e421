import pytest
import torch

from skinlab.data import DemoData, GroupedSplit
from skinlab.errors import UserError
from skinlab.models import Classifier, ImageOnly, TimmBackbone
from skinlab.preprocessing import Preprocessing
from skinlab.training import LesionDataModule, LesionModule, Trainer


def small_model(name, **settings):
    backbone = TimmBackbone(name, image_size=32, pretrained=False, **settings)
    return Classifier(backbone, ImageOnly(backbone.width, 4))


def changed_by_training(model):
    network = model.backbones[0].network
    before = {key: value.clone() for key, value in network.state_dict().items()}
    data = LesionDataModule(GroupedSplit(val=0)(DemoData(images=60).read()), Preprocessing(size=32), image_size=32)
    Trainer(max_epochs=3, freeze_epochs=1).fit(LesionModule(model), data)
    return {key: not torch.equal(value, before[key]) for key, value in network.state_dict().items()}


@pytest.mark.parametrize(
    ("name", "frozen"),
    [("test_resnet", ("conv1", "bn1", "layer1")), ("test_vit", ("cls_token", "pos_embed", "patch_embed", "blocks.0."))],
)
def test_frozen_stages_stay_unchanged_also_after_the_thaw_and_the_rest_trains(name, frozen):
    changed = changed_by_training(small_model(name, frozen_stages=2))
    assert changed == {key: not key.startswith(frozen) for key in changed}


def test_frozen_depthwise_filters_stay_unchanged_and_the_rest_trains():
    changed = changed_by_training(small_model("test_convnext", frozen_depthwise=True))
    assert not all(changed.values())
    assert changed == {key: "conv_dw" not in key for key in changed}


def test_freezing_every_stage_is_refused():
    with pytest.raises(UserError, match="leaves nothing to train"):
        small_model("test_resnet", frozen_stages=9)
