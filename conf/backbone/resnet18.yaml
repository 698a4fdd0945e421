_target_: skinlab.models.TimmBackbone
name: resnet18.a1_in1k
pretrained: true
weights: null
frozen_stages: 0
