_target_: skinlab.training.Constant
