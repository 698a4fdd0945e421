_target_: skinlab.training.Augmentation
transforms: {}
