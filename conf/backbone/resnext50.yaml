_target_: skinlab.models.TimmBackbone
name: resnext50_32x4d.tv_in1k
pretrained: true
weights: null
frozen_stages: 0
