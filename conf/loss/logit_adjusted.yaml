_target_: skinlab.models.LogitAdjusted
tau: 1.0
