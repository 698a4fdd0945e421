# @package _global_
# Paper 3's hybrid. Every key is written out, so that a better default never changes the paper.
defaults:
  - override /data: isic2017
  - override /split: by_image
  - override /preprocessing: none
  - override /augmentation: none
  - override /fusion: hybrid
  - override /loss: ce
  - override /optimizer: adam
  - override /schedule: constant

split: {test: 0.2, within: train, train_share: 1.0, seed: 0}
backbone: {pretrained: true}
fusion:
  members: [alexnet, densenet121.tv_in1k]
  optimizers: [{option: rmsprop, alpha: 0.9, momentum: 0.0, weight_decay: 0.0}]
  branch_width: 1024
  hidden: [512]
  dropout: 0.0
loss: {label_smoothing: 0.0}
optimizer: {lr: 0.0001, betas: [0.9, 0.999], weight_decay: 0.0}
trainer: {max_epochs: 30, freeze_epochs: 0, monitor: accuracy, patience: null, precision: 32-true}
image_size: 224
cache_size: ${image_size}
batch_size: 32
sampling: balanced
seed: 0
