_target_: skinlab.models.WeightedCrossEntropy
