defaults: [local, _self_]
_target_: skinlab.data.NamedData
root: null
mirror: null
release:
  name: milk10k
  format: MILK10k
  licence: CC BY-NC 4.0 (doi:10.34970/648456)
  base: https://isic-archive.s3.amazonaws.com/challenges/milk10k
  files:  # the test set has no public labels
    MILK10k_Training_GroundTruth.csv: {rows: 5240}
    MILK10k_Training_Metadata.csv: {rows: 10480}
    MILK10k_Training_Supplement.csv: {rows: 10480}
    MILK10k_Training_Input.zip: {megabytes: 314, images: 10480}
