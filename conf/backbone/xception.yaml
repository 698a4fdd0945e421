_target_: skinlab.models.TimmBackbone
name: legacy_xception.tf_in1k
pretrained: true
weights: null
frozen_stages: 0
