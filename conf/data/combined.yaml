_target_: skinlab.data.CombinedData
sets: ???
shared_ids: true
labels: source
inputs: []
limit: null
missing_images: error
