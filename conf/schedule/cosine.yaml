_target_: skinlab.training.Cosine
warmup: 0.1
