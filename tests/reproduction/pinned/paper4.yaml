every cell:
  trainer._target_: skinlab.training.Trainer
  trainer.max_epochs: 50
  trainer.freeze_epochs: 0
  trainer.monitor: loss
  trainer.precision: 32-true
  trainer.compile: false
  trainer.devices: 1
  image_size: 224
  cache_size: 224
  batch_size: 24
  sampling: shuffle
  seed: 0
  data._target_: skinlab.data.NamedData
  data.missing_images: error
  data.missing_labels: error
  data.labels: source
  data.related_diagnoses: false
  data.image_types: [dermoscopic]
  data.synthetic: false
  data.keep: []
  data.inputs: []
  data.columns.image: auto
  data.columns.folder: auto
  data.columns.label: auto
  data.columns.patient: auto
  data.columns.lesion: auto
  data.columns.split: auto
  data.columns.age: auto
  data.columns.sex: auto
  data.columns.site: auto
  data.release.name: isic2016
  data.release.format: ISIC 2016
  data.release.licence: CC0 (Gutman et al., arXiv:1605.01397)
  split._target_: skinlab.data.OfficialSplit
  split.val: 0.2
  split.folds: 5
  split.train_share: 1.0
  split.seed: 0
  preprocessing.steps.colour._target_: skinlab.preprocessing.ShadesOfGray
  preprocessing.steps.colour.power: 6
  augmentation._target_: skinlab.training.Augmentation
  augmentation.transforms.HorizontalFlip.p: 0.5
  augmentation.transforms.VerticalFlip.p: 0.5
  metadata._target_: skinlab.data.SmoothMetadata
  fusion._target_: skinlab.evaluation.Ensemble
  fusion.members.0._target_: skinlab.models.TimmBackbone
  fusion.members.0.name: legacy_xception.tf_in1k
  fusion.members.0.pretrained: true
  fusion.members.0.frozen_stages: 0
  fusion.members.1._target_: skinlab.models.TimmBackbone
  fusion.members.1.name: resnet50.tv_in1k
  fusion.members.1.pretrained: true
  fusion.members.1.frozen_stages: 0
  fusion.members.2._target_: skinlab.models.TimmBackbone
  fusion.members.2.name: vgg16.tv_in1k
  fusion.members.2.pretrained: true
  fusion.members.2.frozen_stages: 0
  fusion.members.2.dense_layers: false
  fusion.head._target_: skinlab.models.ImageOnly
  fusion.head.hidden: [8]
  fusion.head.dropout: 0.5
  fusion.frozen_share: 0.2
  fusion.over_folds: false
  fusion.search_for: accuracy
  loss._target_: skinlab.models.MalignantFocal
  loss.gamma: 2.0
  loss.alpha: 3.0
  optimizer._target_: skinlab.training.Optimizer
  optimizer.kind: torch.optim.Adam
  optimizer.lr: 0.0001
  optimizer.weight_decay: 0.0
  optimizer.head_weight_decay: 0.0002
  optimizer.betas: [0.9, 0.999]
  schedule._target_: skinlab.training.Plateau
  schedule.factor: 0.3
  schedule.patience: 2
majority vote: {fusion.method: vote}
mean: {fusion.method: mean}
weights 0.4/0.3/0.3:
  fusion.method: weighted
  fusion.weights: [0.4, 0.3, 0.3]
weights 0.3/0.4/0.3:
  fusion.method: weighted
  fusion.weights: [0.3, 0.4, 0.3]
weights 0.3/0.5/0.2:
  fusion.method: weighted
  fusion.weights: [0.3, 0.5, 0.2]
weights searched on validation: {fusion.method: search}
