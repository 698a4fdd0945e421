steps:
  colour:
    _target_: skinlab.preprocessing.ShadesOfGray
    power: 6
