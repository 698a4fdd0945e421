_target_: skinlab.data.SmoothMetadata
