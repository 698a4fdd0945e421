_target_: skinlab.models.TorchvisionBackbone
name: alexnet
pretrained: true
weights: null
