_target_: skinlab.training.Augmentation
transforms:
  HorizontalFlip: {p: 0.5}
  VerticalFlip: {p: 0.5}
