_target_: skinlab.data.OneHotMetadata
age_groups: [0, 45, 60, 75]
