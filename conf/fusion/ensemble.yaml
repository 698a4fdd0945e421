_target_: skinlab.evaluation.Ensemble
members: [xception, resnet50, {option: vgg16, dense_layers: false}]
head:
  _target_: skinlab.models.ImageOnly
  hidden: [8]
  dropout: 0.5
frozen_share: 0.2  # of each member's epochs train its head alone, unless trainer.freeze_epochs is set
over_folds: false  # true trains each member once for each of split.folds
method: mean
weights: null
search_for: balanced_accuracy
