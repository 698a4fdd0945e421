_target_: skinlab.models.MetaBlock
dropout: 0.0
