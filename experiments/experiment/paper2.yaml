# @package _global_
# Paper 2's best cell. Every key is written out, so that a better default never changes the paper.
defaults:
  - override /data: paper1
  - override /split: by_image
  - override /preprocessing: hair_removal
  - override /augmentation: affine
  - override /metadata: paper2
  - override /backbone: alexnet
  - override /fusion: metadata_concat
  - override /loss: ce
  - override /optimizer: sgd
  - override /schedule: constant

split: {test: 0.2, within: all, train_share: 1.0, seed: 0}
preprocessing:
  steps:
    hair: {radius: 5, threshold: 40, margin: 3, long_side: null}
augmentation:
  transforms:
    HorizontalFlip: {p: 0.5}
    VerticalFlip: {p: 0.5}
    Affine: {rotate: [-60, 60], translate_percent: [-0.1, 0.1], scale: [0.9, 1.1], keep_ratio: true, border_mode: 4, p: 1}
metadata: {age_groups: [0, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 85]}
backbone: {name: alexnet, pretrained: true}
fusion: {hidden: [64, 32], dropout: 0.0}
loss: {label_smoothing: 0.0}
optimizer: {lr: 0.001, momentum: 0.9, weight_decay: 0.0}
trainer: {max_epochs: 7, freeze_epochs: 0, monitor: accuracy, patience: null, precision: 32-true}
image_size: 227
cache_size: ${image_size}
batch_size: 8
sampling: balanced
seed: 0
