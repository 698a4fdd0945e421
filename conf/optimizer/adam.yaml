_target_: skinlab.training.Optimizer
kind: torch.optim.Adam
lr: auto
weight_decay: 0.0
head_weight_decay: null
betas: [0.9, 0.999]
