_target_: skinlab.data.CombinedData
sets: ???
shared_ids: true
limit: null
missing_images: error
