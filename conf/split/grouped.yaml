_target_: skinlab.data.GroupedSplit
val: 0.15
test: 0.15
from: null
within: all
train_share: 1.0
duplicates: null
seed: 0
