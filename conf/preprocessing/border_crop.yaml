steps:
  border:
    _target_: skinlab.preprocessing.BorderCrop
    darkness: 40
    surround: 0.05
