_target_: skinlab.training.Optimizer
kind: torch.optim.SGD
lr: auto
weight_decay: 0.0
momentum: 0.9
