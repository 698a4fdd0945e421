_target_: skinlab.models.Focal
gamma: 2.0
alpha: 1.0
