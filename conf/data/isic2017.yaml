defaults: [local, _self_]
_target_: skinlab.data.NamedData
root: null
mirror: null
release:
  name: isic2017
  format: ISIC 2017
  licence: CC0 (Codella et al., arXiv:1710.05006)
  base: https://isic-archive.s3.amazonaws.com/challenges/2017
  files:
    ISIC-2017_Training_Part3_GroundTruth.csv: {rows: 2000}
    ISIC-2017_Validation_Part3_GroundTruth.csv: {rows: 150}
    ISIC-2017_Test_v2_Part3_GroundTruth.csv: {rows: 600}
    ISIC-2017_Training_Data.zip: {megabytes: 5800, images: 2000}
    ISIC-2017_Validation_Data.zip: {megabytes: 878, images: 150}
    ISIC-2017_Test_v2_Data.zip: {megabytes: 5400, images: 600}
