_target_: skinlab.training.Optimizer
kind: torch.optim.AdamW
lr: auto
weight_decay: 0.05
head_weight_decay: null
betas: [0.9, 0.999]
