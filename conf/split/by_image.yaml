_target_: skinlab.data.ByImageSplit
test: 0.2
seed: 0
