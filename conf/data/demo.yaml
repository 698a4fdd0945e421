_target_: skinlab.data.DemoData
images: 600
limit: null
missing_images: error
