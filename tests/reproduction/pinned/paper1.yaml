every cell:
  trainer._target_: skinlab.training.Trainer
  trainer.max_epochs: 7
  trainer.freeze_epochs: 0
  trainer.monitor: accuracy
  trainer.precision: 32-true
  trainer.compile: false
  trainer.devices: 1
  batch_size: 8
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
  data.release.name: paper1
  data.release.format: paper 1
  data.release.licence: CC0, CC BY or CC BY-NC, as the ISIC Archive lists for each image
  split._target_: skinlab.data.ByImageSplit
  split.test: 0.2
  split.within: all
  split.train_share: 1.0
  split.seed: 0
  preprocessing.steps.hair._target_: skinlab.preprocessing.HairRemoval
  preprocessing.steps.hair.radius: 5
  preprocessing.steps.hair.threshold: 40
  preprocessing.steps.hair.margin: 3
  augmentation._target_: skinlab.training.Augmentation
  augmentation.transforms.HorizontalFlip.p: 0.5
  augmentation.transforms.VerticalFlip.p: 0.5
  augmentation.transforms.Affine.rotate: [-60, 60]
  augmentation.transforms.Affine.translate_percent: [-0.1, 0.1]
  augmentation.transforms.Affine.scale: [0.9, 1.1]
  augmentation.transforms.Affine.keep_ratio: true
  augmentation.transforms.Affine.border_mode: 4
  augmentation.transforms.Affine.p: 1
  metadata._target_: skinlab.data.OneHotMetadata
  metadata.age_groups: [0, 45, 60, 75]
  backbone._target_: skinlab.models.TimmBackbone
  backbone.pretrained: true
  backbone.frozen_stages: 0
  fusion._target_: skinlab.models.MetadataConcat
  fusion.hidden: [64, 32]
  fusion.dropout: 0.0
  optimizer._target_: skinlab.training.Optimizer
  optimizer.kind: torch.optim.SGD
  optimizer.lr: 0.001
  optimizer.weight_decay: 0.0
  optimizer.momentum: 0.9
  schedule._target_: skinlab.training.Constant
DenseNet-161, plain: {image_size: 256, cache_size: 256, backbone.name: densenet161.tv_in1k, loss._target_: skinlab.models.CrossEntropy, loss.label_smoothing: 0.0}
DenseNet-161, weighted: {image_size: 256, cache_size: 256, backbone.name: densenet161.tv_in1k, loss._target_: skinlab.models.WeightedCrossEntropy}
Inception-v4, plain: {image_size: 229, cache_size: 229, backbone.name: inception_v4.tf_in1k, loss._target_: skinlab.models.CrossEntropy, loss.label_smoothing: 0.0}
Inception-v4, weighted: {image_size: 229, cache_size: 229, backbone.name: inception_v4.tf_in1k, loss._target_: skinlab.models.WeightedCrossEntropy}
ResNeXt-50, plain: {image_size: 256, cache_size: 256, backbone.name: resnext50_32x4d.tv_in1k, loss._target_: skinlab.models.CrossEntropy, loss.label_smoothing: 0.0}
ResNeXt-50, weighted: {image_size: 256, cache_size: 256, backbone.name: resnext50_32x4d.tv_in1k, loss._target_: skinlab.models.WeightedCrossEntropy}
