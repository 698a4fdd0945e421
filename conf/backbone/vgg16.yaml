_target_: skinlab.models.TimmBackbone
name: vgg16.tv_in1k
pretrained: true
weights: null
dense_layers: true
frozen_stages: 0
