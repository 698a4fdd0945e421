_target_: skinlab.data.LocalData
root: ???
table: null
limit: null
missing_images: error
missing_labels: error
malignant: null
keep: []
inputs: []
columns: {image: auto, label: auto, patient: auto, lesion: auto, split: auto, age: auto, sex: auto, site: auto}
synonyms: {label: {}, sex: {}, site: {}, split: {}}
