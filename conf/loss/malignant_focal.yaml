_target_: skinlab.models.MalignantFocal
gamma: 2.0
alpha: 3.0
