defaults: [local, _self_]
_target_: skinlab.data.NamedData
root: null
mirror: null
release:
  name: ham10000
  format: HAM10000
  licence: CC BY-NC 4.0, ViDIR Group, Medical University of Vienna (doi:10.7910/DVN/DBW86T)
  files:
    HAM10000_metadata.csv:
      url: https://dataverse.harvard.edu/api/access/datafile/4338392?format=original
      megabytes: 0.7
      checksum: md5:8f85fb1aa29d80a2797247e434deb79d
      rows: 10015
    HAM10000_images_part_1.zip:
      url: https://dataverse.harvard.edu/api/access/datafile/3172585
      megabytes: 1367
      checksum: md5:4639bfa73ab251610530a97c898e6e46
      images: 5000
    HAM10000_images_part_2.zip:
      url: https://dataverse.harvard.edu/api/access/datafile/3172584
      megabytes: 1400
      images: 5015
