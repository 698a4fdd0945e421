_target_: skinlab.models.MetadataConcat
hidden: [64, 32]
dropout: 0.0
