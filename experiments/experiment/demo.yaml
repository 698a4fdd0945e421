# @package _global_
# About a minute on two cores, with nothing to download.
defaults:
  - override /fusion: metadata_concat
  - override /loss: weighted_ce
  - override /preprocessing: hair_removal

backbone: {pretrained: false}
image_size: 64
trainer: {max_epochs: 8}
