import math

import torch

import skinlab
from skinlab.models import Classifier
from tests.helpers import TINY, train_tiny, write_image


def test_tf32_is_off_for_predictions_and_on_for_training(tmp_path, monkeypatch):
    allowed, forward = [], Classifier.forward

    def watched(model, *batch):
        allowed.append(torch.backends.cudnn.allow_tf32)
        assert torch.backends.cudnn.enabled
        return forward(model, *batch)

    monkeypatch.setattr(Classifier, "forward", watched)
    run = train_tiny(tmp_path)
    assert allowed[0] and allowed.count(False) == math.ceil(len(run.predictions.table) / TINY["batch_size"])
    allowed.clear()
    skinlab.load(run.folder).predict([write_image(tmp_path / "new.jpg")])
    assert allowed == [False] and torch.backends.cudnn.allow_tf32
