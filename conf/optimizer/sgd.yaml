_target_: skinlab.training.Optimizer
kind: torch.optim.SGD
lr: auto
weight_decay: 0.0
head_weight_decay: null
momentum: 0.9
