_target_: skinlab.data.KFoldSplit
fold: 0
folds: 5
val: 0.15
within: all
train_share: 1.0
duplicates: null
seed: 0
