_target_: skinlab.data.GroupedSplit
val: 0.15
test: 0.15
seed: 0
