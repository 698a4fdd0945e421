_target_: skinlab.training.Plateau
factor: 0.3
patience: 2
