_target_: skinlab.models.ImageOnly
hidden: []
dropout: 0.0
