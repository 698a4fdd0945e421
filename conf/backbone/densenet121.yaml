_target_: skinlab.models.TimmBackbone
name: densenet121.tv_in1k
pretrained: true
weights: null
frozen_stages: 0
