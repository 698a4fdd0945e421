_target_: skinlab.data.OfficialSplit
val: 0.15
seed: 0
