# @package _global_
# Images only, sized for 45 minutes on two cores without bf16. docs/recipes.md says what each part adds.
defaults:
  - override /backbone: convnext_tiny
  - override /loss: logit_adjusted

backbone: {frozen_stages: 3, frozen_depthwise: true}
optimizer: {lr: 0.0003}
trainer: {max_epochs: 3, monitor: auroc_macro}
image_size: 160
sampling: lesions
