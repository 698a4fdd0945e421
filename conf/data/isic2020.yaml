defaults: [local, _self_]
_target_: skinlab.data.NamedData
root: null
mirror: null
release:
  name: isic2020
  format: ISIC 2020
  licence: CC BY-NC 4.0 (doi:10.34970/2020-ds01)
  base: https://isic-archive.s3.amazonaws.com/challenges/2020
  files:  # the test set has no public labels
    ISIC_2020_Training_GroundTruth_v2.csv: {rows: 33126}
    ISIC_2020_Training_Duplicates.csv: {rows: 425}
    ISIC_2020_Training_JPEG.zip: {megabytes: 23000, images: 33126}
