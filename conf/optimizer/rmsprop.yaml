_target_: skinlab.training.Optimizer
kind: torch.optim.RMSprop
lr: auto
weight_decay: 0.0
head_weight_decay: null
alpha: 0.9
momentum: 0.0
