_target_: skinlab.training.WandbLogger
project: skinlab
entity: null
group: null
offline: false
timeout: 20
