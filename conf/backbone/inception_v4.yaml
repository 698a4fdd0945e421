_target_: skinlab.models.TimmBackbone
name: inception_v4.tf_in1k
pretrained: true
weights: null
frozen_stages: 0
