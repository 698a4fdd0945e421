_target_: skinlab.data.LocalData
root: ???
table: null
sheet: null
limit: null
missing_images: error
missing_labels: error
labels: source
related_diagnoses: false
malignant: null
image_types: [dermoscopic]
synthetic: false
keep: []
inputs: []
columns: {image: auto, folder: auto, label: auto, patient: auto, lesion: auto, split: auto, age: auto, sex: auto, site: auto}
synonyms: {label: {}, sex: {}, site: {}, split: {}}
