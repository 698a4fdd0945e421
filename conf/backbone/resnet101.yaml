_target_: skinlab.models.TimmBackbone
name: resnet101.tv_in1k
pretrained: true
weights: null
frozen_stages: 0
