steps:
  hair:
    _target_: skinlab.preprocessing.HairRemoval
    radius: 5
    threshold: 40
    margin: 3
    long_side: 600
