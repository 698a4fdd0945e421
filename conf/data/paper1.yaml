defaults: [local, _self_]
_target_: skinlab.data.NamedData
root: null
mirror: null
release:
  name: paper1
  format: paper 1
  licence: CC0, CC BY or CC BY-NC, as the ISIC Archive lists for each image
  base: https://isic-archive.s3.amazonaws.com/challenges/2019
  files:
    MetaData2.csv:
      url: https://raw.githubusercontent.com/Lyakhova-Uliana/Multimodal-Analysis-of-Unbalanced-Dermatological-Data-for-Skin-Cancer-Recognition/edaf709ca8eb3a92faaddd03de15a595d819328b/MetaData2.csv
      checksum: sha256:29aee6d6713d4bbbbf2cee114727faeeec73e0b6ebad1cffe30cb169780edfe6
      rows: 41725
    ISIC_2019_Training_Metadata.csv: {rows: 25331}  # for its lesion ids
  single_images:
    base: https://isic-archive.s3.amazonaws.com/images
    table: MetaData2.csv
    column: name
    megabytes: 30000  # an estimate
