defaults: [local, _self_]
_target_: skinlab.data.NamedData
root: null
mirror: null
release:
  name: isic2019
  format: ISIC 2019
  licence: CC BY-NC 4.0 (Combalia et al., arXiv:1908.02288; Tschandl et al., 2018; Codella et al., arXiv:1710.05006)
  base: https://isic-archive.s3.amazonaws.com/challenges/2019
  files:
    ISIC_2019_Training_GroundTruth.csv: {rows: 25331}
    ISIC_2019_Training_Metadata.csv: {rows: 25331}
    ISIC_2019_Test_GroundTruth.csv: {rows: 8238}
    ISIC_2019_Test_Metadata.csv: {rows: 8238}
    ISIC_2019_Training_Input.zip: {megabytes: 9100, images: 25331}
    ISIC_2019_Test_Input.zip: {megabytes: 3600, images: 8238}
