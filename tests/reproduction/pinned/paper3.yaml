every cell:
  trainer._target_: skinlab.training.Trainer
  trainer.max_epochs: 30
  trainer.freeze_epochs: 0
  trainer.monitor: accuracy
  trainer.precision: 32-true
  trainer.compile: false
  trainer.devices: 1
  image_size: 224
  cache_size: 224
  batch_size: 32
  sampling: balanced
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
  data.release.name: isic2017
  data.release.format: ISIC 2017
  data.release.licence: CC0 (Codella et al., arXiv:1710.05006)
  split._target_: skinlab.data.ByImageSplit
  split.test: 0.2
  split.within: train
  split.train_share: 1.0
  split.seed: 0
  augmentation._target_: skinlab.training.Augmentation
  metadata._target_: skinlab.data.SmoothMetadata
  fusion._target_: skinlab.models.Hybrid
  fusion.members.0.pretrained: true
  fusion.optimizers.0._target_: skinlab.training.Optimizer
  fusion.optimizers.0.lr: 0.0001
  fusion.optimizers.0.weight_decay: 0.0
  fusion.branch_width: 1024
  fusion.hidden: [512]
  fusion.dropout: 0.0
  loss._target_: skinlab.models.CrossEntropy
  loss.label_smoothing: 0.0
  optimizer._target_: skinlab.training.Optimizer
  optimizer.kind: torch.optim.Adam
  optimizer.lr: 0.0001
  optimizer.weight_decay: 0.0
  optimizer.betas: [0.9, 0.999]
  schedule._target_: skinlab.training.Constant
AlexNet branch: {fusion.members.0._target_: skinlab.models.TorchvisionBackbone, fusion.members.0.name: alexnet, fusion.optimizers.0.kind: torch.optim.RMSprop, fusion.optimizers.0.alpha: 0.9, fusion.optimizers.0.momentum: 0.0}
DenseNet-121 branch:
  fusion.members.0._target_: skinlab.models.TimmBackbone
  fusion.members.0.name: densenet121.tv_in1k
  fusion.optimizers.0.kind: torch.optim.Adam
  fusion.optimizers.0.betas: [0.9, 0.999]
hybrid:
  fusion.members.0._target_: skinlab.models.TorchvisionBackbone
  fusion.members.0.name: alexnet
  fusion.members.1._target_: skinlab.models.TimmBackbone
  fusion.members.1.name: densenet121.tv_in1k
  fusion.members.1.pretrained: true
  fusion.optimizers.0.kind: torch.optim.RMSprop
  fusion.optimizers.0.alpha: 0.9
  fusion.optimizers.0.momentum: 0.0
  fusion.optimizers.1._target_: skinlab.training.Optimizer
  fusion.optimizers.1.kind: torch.optim.Adam
  fusion.optimizers.1.lr: 0.0001
  fusion.optimizers.1.weight_decay: 0.0
  fusion.optimizers.1.betas: [0.9, 0.999]
