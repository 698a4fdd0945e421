defaults: [local, _self_]
_target_: skinlab.data.NamedData
root: null
mirror: null
release:
  name: isic2016
  format: ISIC 2016
  licence: CC0 (Gutman et al., arXiv:1605.01397)
  base: https://isic-archive.s3.amazonaws.com/challenges/2016
  files:
    ISBI2016_ISIC_Part3_Training_GroundTruth.csv: {rows: 900, header: false}
    ISBI2016_ISIC_Part3_Test_GroundTruth.csv: {rows: 379, header: false}
    ISBI2016_ISIC_Part3_Training_Data.zip: {megabytes: 602, images: 900}
    ISBI2016_ISIC_Part3_Test_Data.zip: {megabytes: 232, images: 379}
