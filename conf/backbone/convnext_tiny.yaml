_target_: skinlab.models.TimmBackbone
name: convnext_tiny.fb_in22k_ft_in1k
pretrained: true
weights: null
frozen_stages: 0
frozen_depthwise: false
