defaults: [local, _self_]
_target_: skinlab.data.NamedData
root: null
mirror: null
release:
  name: isic2018
  format: ISIC 2018
  licence: CC BY-NC 4.0, ViDIR Group, Medical University of Vienna
  base: https://isic-archive.s3.amazonaws.com/challenges/2018
  files:
    ISIC2018_Task3_Training_LesionGroupings.csv: {rows: 10015}
    HAM10000_metadata.csv:  # the challenge's own tables have no age, sex or site
      url: https://dataverse.harvard.edu/api/access/datafile/4338392?format=original
      checksum: md5:8f85fb1aa29d80a2797247e434deb79d
      rows: 10015
    ISIC2018_Task3_Test_Metadata.csv:
      url: https://dataverse.harvard.edu/api/access/datafile/6924466
      rows: 1512
    ISIC2018_Task3_Training_GroundTruth.zip: {rows: 10015}
    ISIC2018_Task3_Validation_GroundTruth.zip: {rows: 193}
    ISIC2018_Task3_Test_GroundTruth.zip: {rows: 1512}
    ISIC2018_Task3_Training_Input.zip: {megabytes: 2600, images: 10015}
    ISIC2018_Task3_Validation_Input.zip: {megabytes: 51, images: 193}
    ISIC2018_Task3_Test_Input.zip: {megabytes: 401, images: 1512}
