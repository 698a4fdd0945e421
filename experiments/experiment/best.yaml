# @package _global_
# For one GPU: two networks with metadata, each trained on five folds that share the official test set.
defaults:
  - override /split: official
  - override /fusion: ensemble
  - override /loss: logit_adjusted

split: {fold: 0, folds: 5}
fusion:
  members:
    - {option: convnext_base.fb_in22k_ft_in1k_384, frozen_stages: 1}
    - {option: tf_efficientnetv2_m.in21k_ft_in1k, frozen_stages: 1}
  head: {_target_: skinlab.models.MetadataConcat, hidden: [64, 32], dropout: 0.0}
  frozen_share: 0.0
  over_folds: true
optimizer: {lr: 0.0001}
trainer: {max_epochs: 15, monitor: auroc_macro}
image_size: 384
sampling: lesions
