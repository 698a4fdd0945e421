_target_: skinlab.models.MetadataOnly
hidden: [64, 32]
