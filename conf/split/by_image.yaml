_target_: skinlab.data.ByImageSplit
test: 0.2
within: all
train_share: 1.0
duplicates: null
seed: 0
