# For W&B's own agent: `wandb sweep wandb_sweep.yaml`, then the `wandb agent` command that it prints.
program: skinlab.train
method: bayes
run_cap: 20
metric: {name: val/balanced_accuracy, goal: maximize}
parameters:
  loss: {values: [ce, weighted_ce, focal]}
  optimizer.lr: {distribution: log_uniform_values, min: 0.00003, max: 0.003}
  optimizer.weight_decay: {values: [0.0, 0.05]}
command:
  - ${env}
  - ${interpreter}
  - -m
  - skinlab.train
  - data=ham10000
  - logger=wandb
  - ${args_no_hyphens}
