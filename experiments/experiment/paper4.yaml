# @package _global_
# Paper 4's ensemble. Every key is written out, so that a better default never changes the paper.
defaults:
  - override /data: isic2016
  - override /split: official
  - override /preprocessing: shades_of_gray
  - override /augmentation: flips
  - override /fusion: ensemble
  - override /loss: malignant_focal
  - override /optimizer: adam
  - override /schedule: plateau

split: {val: 0.2, folds: 5, train_share: 1.0, seed: 0}
preprocessing:
  steps:
    colour: {power: 6}
augmentation:
  transforms:
    HorizontalFlip: {p: 0.5}
    VerticalFlip: {p: 0.5}
backbone: {pretrained: true}
fusion:
  members: [legacy_xception.tf_in1k, resnet50.tv_in1k, {option: vgg16.tv_in1k, dense_layers: false}]
  head: {hidden: [8], dropout: 0.5}
  frozen_share: 0.2
  over_folds: false
  method: weighted
  weights: [0.3, 0.5, 0.2]
  search_for: accuracy
loss: {gamma: 2.0, alpha: 3.0}
# An L2 penalty of 1e-4 has the gradient of a weight decay of 2e-4.
optimizer: {lr: 0.0001, betas: [0.9, 0.999], weight_decay: 0.0, head_weight_decay: 0.0002}
schedule: {factor: 0.3, patience: 2}
trainer: {max_epochs: 50, freeze_epochs: 0, monitor: loss, patience: null, precision: 32-true}
image_size: 224
cache_size: ${image_size}
batch_size: 24
sampling: shuffle
seed: 0
