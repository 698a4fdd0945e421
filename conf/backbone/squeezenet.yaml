_target_: skinlab.models.TorchvisionBackbone
name: squeezenet1_1
pretrained: true
weights: null
