defaults:
  - _self_
  - data: demo
  - split: grouped
  - preprocessing: none
  - augmentation: dermoscopy
  - metadata: default
  - backbone: resnet18
  - fusion: image_only
  - loss: ce
  - optimizer: adamw
  - schedule: cosine
  - logger: csv
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

trainer:
  _target_: skinlab.training.Trainer
  max_epochs: 6
  freeze_epochs: 0
  monitor: balanced_accuracy
  patience: null
  accelerator: auto
  precision: auto
  compile: false
  devices: 1

init_from: null
image_size: 224
cache_size: auto
batch_size: 32
sampling: lesions
seed: 0
workers: auto
output_dir: runs

hydra:
  searchpath: [pkg://skinlab.experiments]
  output_subdir: null
  run: {dir: .}
  sweep: {dir: "${output_dir}/.hydra", subdir: .}
  job: {chdir: false}
  help:
    app_name: skinlab train
    template: |
      Usage: python -m skinlab.train [-m] [GROUP=OPTION]... [KEY=VALUE]...

      Trains a model, scores it and writes a report. With -m, values such as seed=0,1,2 are swept.
      For your own images, pass data=local data.root=FOLDER. --cfg job prints the config and stops.
      An experiment sets several groups and keys at once. --config-dir FOLDER adds your own options.

      == Groups ==
      experiment: ${hydra.help.header}
      $APP_CONFIG_GROUPS
      == Keys ==
      $CONFIG
