every cell:
  trainer._target_: skinlab.training.Trainer
  trainer.max_epochs: 7
  trainer.freeze_epochs: 0
  trainer.monitor: accuracy
  trainer.precision: 32-true
  trainer.compile: false
  trainer.devices: 1
  batch_size: 8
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
  data.release.name: paper1
  data.release.format: paper 1
  data.release.licence: CC0, CC BY or CC BY-NC, as the ISIC Archive lists for each image
  split._target_: skinlab.data.ByImageSplit
  split.test: 0.2
  split.within: all
  split.train_share: 1.0
  split.seed: 0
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
  metadata.age_groups: [0, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 85]
  backbone.pretrained: true
  fusion.dropout: 0.0
  loss._target_: skinlab.models.CrossEntropy
  loss.label_smoothing: 0.0
  optimizer._target_: skinlab.training.Optimizer
  optimizer.kind: torch.optim.SGD
  optimizer.lr: 0.001
  optimizer.weight_decay: 0.0
  optimizer.momentum: 0.9
  schedule._target_: skinlab.training.Constant
AlexNet, plain:
  image_size: 227
  cache_size: 227
  backbone._target_: skinlab.models.TorchvisionBackbone
  backbone.name: alexnet
  fusion._target_: skinlab.models.ImageOnly
  fusion.hidden: []
AlexNet, hair removal:
  image_size: 227
  cache_size: 227
  preprocessing.steps.hair._target_: skinlab.preprocessing.HairRemoval
  preprocessing.steps.hair.radius: 5
  preprocessing.steps.hair.threshold: 40
  preprocessing.steps.hair.margin: 3
  backbone._target_: skinlab.models.TorchvisionBackbone
  backbone.name: alexnet
  fusion._target_: skinlab.models.ImageOnly
  fusion.hidden: []
AlexNet, hair removal and metadata:
  image_size: 227
  cache_size: 227
  preprocessing.steps.hair._target_: skinlab.preprocessing.HairRemoval
  preprocessing.steps.hair.radius: 5
  preprocessing.steps.hair.threshold: 40
  preprocessing.steps.hair.margin: 3
  backbone._target_: skinlab.models.TorchvisionBackbone
  backbone.name: alexnet
  fusion._target_: skinlab.models.MetadataConcat
  fusion.hidden: [64, 32]
SqueezeNet, plain:
  image_size: 227
  cache_size: 227
  backbone._target_: skinlab.models.TorchvisionBackbone
  backbone.name: squeezenet1_1
  fusion._target_: skinlab.models.ImageOnly
  fusion.hidden: []
SqueezeNet, hair removal:
  image_size: 227
  cache_size: 227
  preprocessing.steps.hair._target_: skinlab.preprocessing.HairRemoval
  preprocessing.steps.hair.radius: 5
  preprocessing.steps.hair.threshold: 40
  preprocessing.steps.hair.margin: 3
  backbone._target_: skinlab.models.TorchvisionBackbone
  backbone.name: squeezenet1_1
  fusion._target_: skinlab.models.ImageOnly
  fusion.hidden: []
SqueezeNet, hair removal and metadata:
  image_size: 227
  cache_size: 227
  preprocessing.steps.hair._target_: skinlab.preprocessing.HairRemoval
  preprocessing.steps.hair.radius: 5
  preprocessing.steps.hair.threshold: 40
  preprocessing.steps.hair.margin: 3
  backbone._target_: skinlab.models.TorchvisionBackbone
  backbone.name: squeezenet1_1
  fusion._target_: skinlab.models.MetadataConcat
  fusion.hidden: [64, 32]
ResNet-101, plain:
  image_size: 224
  cache_size: 224
  backbone._target_: skinlab.models.TimmBackbone
  backbone.name: resnet101.tv_in1k
  backbone.frozen_stages: 0
  fusion._target_: skinlab.models.ImageOnly
  fusion.hidden: []
ResNet-101, hair removal:
  image_size: 224
  cache_size: 224
  preprocessing.steps.hair._target_: skinlab.preprocessing.HairRemoval
  preprocessing.steps.hair.radius: 5
  preprocessing.steps.hair.threshold: 40
  preprocessing.steps.hair.margin: 3
  backbone._target_: skinlab.models.TimmBackbone
  backbone.name: resnet101.tv_in1k
  backbone.frozen_stages: 0
  fusion._target_: skinlab.models.ImageOnly
  fusion.hidden: []
ResNet-101, hair removal and metadata:
  image_size: 224
  cache_size: 224
  preprocessing.steps.hair._target_: skinlab.preprocessing.HairRemoval
  preprocessing.steps.hair.radius: 5
  preprocessing.steps.hair.threshold: 40
  preprocessing.steps.hair.margin: 3
  backbone._target_: skinlab.models.TimmBackbone
  backbone.name: resnet101.tv_in1k
  backbone.frozen_stages: 0
  fusion._target_: skinlab.models.MetadataConcat
  fusion.hidden: [64, 32]
