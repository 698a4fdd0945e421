"""Training from plain Python."""

import copy

import lightning
import numpy as np
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from torch import nn

from skinlab.data import DemoData, GroupedSplit
from skinlab.errors import UserError
from skinlab.models import Backbone, Classifier, MetadataConcat
from skinlab.preprocessing import Preprocessing
from skinlab.training import Constant, Cosine, LesionDataModule, LesionModule, Optimizer, Plateau, Trainer


@pytest.fixture(scope="module")
def cohort():
    return GroupedSplit()(DemoData(images=60).read())


def parts_for(cohort, batch_size=8, **settings):
    torch.manual_seed(0)
    data = LesionDataModule(cohort, Preprocessing(size=16), image_size=16, batch_size=batch_size, workers=0)
    backbone = Backbone(nn.Sequential(nn.Conv2d(3, 16, 16), nn.BatchNorm2d(16), nn.Flatten()), 16)
    head = MetadataConcat(backbone.width, data.metadata_features, len(cohort.classes))
    return LesionModule(Classifier(backbone, head), **settings), data


def trainer_for(**settings):
    return Trainer(accelerator="cpu", precision="32-true", **settings)


class Script(nn.CrossEntropyLoss):
    """Trains as usual, and gives each epoch a chosen validation loss."""

    def __init__(self, losses):
        super().__init__()
        self.losses = iter(losses)

    def forward(self, logits, targets):
        return super().forward(logits, targets) if logits.requires_grad else torch.tensor(float(next(self.losses)))


class Snapshots(lightning.Callback):
    def __init__(self):
        self.models, self.rates = [], []

    def on_train_batch_end(self, trainer, *_):
        self.rates.append(trainer.optimizers[0].param_groups[0]["lr"])

    def on_train_epoch_end(self, trainer, module):
        self.models.append(copy.deepcopy(module.model))


def same(model, other):
    return all(map(torch.equal, model.state_dict().values(), other.state_dict().values()))


@pytest.mark.filterwarnings("ignore")
def test_lightnings_own_trainer_runs_both_modules(cohort, tmp_path):
    module, data = parts_for(cohort, optimizer=Optimizer(lr=0.01))
    trainer = lightning.Trainer(accelerator="cpu", max_epochs=10, default_root_dir=tmp_path, enable_progress_bar=False)
    trainer.fit(module, datamodule=data)
    assert module.history[-1]["train_loss"] < module.history[0]["train_loss"] / 2
    probabilities = torch.cat(trainer.predict(module, datamodule=data))[: len(cohort.part("val"))]
    targets, last = data.targets(cohort.part("val")), module.history[-1]
    assert last["val_loss"] == pytest.approx(log_loss(targets, probabilities), rel=1e-4)
    assert last["val_balanced_accuracy"] == pytest.approx(balanced_accuracy_score(targets, probabilities.argmax(1)))
    assert last["val_auroc_macro"] == pytest.approx(roc_auc_score(targets, probabilities, multi_class="ovr"))


def test_early_stopping_ends_with_the_best_epochs_weights(cohort):
    (module, data), seen = parts_for(cohort, loss=Script([5, 6, 3, 4, 3, 1])), Snapshots()
    assert trainer_for(max_epochs=9, monitor="loss", patience=2).fit(module, data, callbacks=[seen]) == 3
    assert [same(module.model, model) for model in seen.models] == [False, False, True, False, False]


def test_early_stopping_waits_for_the_thaw(cohort):
    module, data = parts_for(cohort, loss=Script([1, 2, 3, 4, 5, 6]))
    trainer_for(max_epochs=6, freeze_epochs=3, monitor="loss", patience=1).fit(module, data)
    assert len(module.history) == 4


def test_frozen_means_unchanged_for_just_those_epochs(cohort):
    (module, data), seen = parts_for(cohort, optimizer=Optimizer(weight_decay=0.1)), Snapshots()
    start = copy.deepcopy(module.model)
    trainer_for(max_epochs=3, freeze_epochs=2).fit(module, data, callbacks=[seen])
    assert [same(model.backbones, start.backbones) for model in seen.models] == [True, True, False]
    assert not same(seen.models[0].head, start.head)


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        (Constant(), [1, 1, 1, 1]),
        (Cosine(warmup=0.25), [0.5, 0.9330, 0.5, 0.0670]),  # at the middle of each of the four steps
        (Plateau(factor=0.1, patience=0), [1, 1, 0.1, 0.1]),
    ],
)
def test_the_schedule_sets_the_rate_of_each_step(cohort, schedule, factors):
    settings = {"loss": Script([2, 3, 1, 1]), "optimizer": Optimizer(lr=0.01), "schedule": schedule}
    seen = Snapshots()
    trainer_for(max_epochs=4).fit(*parts_for(cohort, batch_size=100, **settings), callbacks=[seen])
    np.testing.assert_allclose(seen.rates, 0.01 * np.array(factors), rtol=1e-3)


@pytest.mark.parametrize("images", [2, 7, 8, 9, 17])
def test_any_number_of_training_images_trains(cohort, images):
    splits = ["train"] * images + ["val"] + ["test"] * (len(cohort.table) - images - 1)
    module, data = parts_for(cohort.with_columns(split=splits))
    start, trainer = copy.deepcopy(module.model), trainer_for(max_epochs=1)
    trainer.fit(module, data)
    assert not same(module.model, start)
    np.testing.assert_allclose(trainer.predict(module, data).sum(axis=1), np.ones(len(splits) - images))


def test_a_loss_that_diverges_stops_the_run_with_advice(cohort):
    with pytest.raises(UserError, match=r"stopped being finite.*optimizer\.lr"):
        trainer_for(max_epochs=3).fit(*parts_for(cohort, optimizer=Optimizer(lr=1e30)))
