_target_: skinlab.training.Augmentation
transforms:
  HorizontalFlip: {p: 0.5}
  VerticalFlip: {p: 0.5}
  # border_mode 4 mirrors the image into the empty corners.
  Affine: {rotate: [-60, 60], translate_percent: [-0.1, 0.1], scale: [0.9, 1.1], keep_ratio: true, border_mode: 4, p: 1}
