_target_: skinlab.models.CrossEntropy
label_smoothing: 0.0
