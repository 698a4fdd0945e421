_target_: skinlab.data.OfficialSplit
val: 0.15
fold: null
folds: 5
train_share: 1.0
duplicates: null
seed: 0
