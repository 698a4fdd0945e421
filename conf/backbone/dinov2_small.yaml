_target_: skinlab.models.TimmBackbone
name: vit_small_patch14_dinov2.lvd142m
pretrained: true
weights: null
frozen_stages: 0
