_target_: skinlab.models.TimmBackbone
name: resnet101.tv_in1k
pretrained: true
weights: null
