_target_: skinlab.training.Augmentation
transforms:
  # interpolation 3 averages over areas, as the resize of validation and test images does.
  RandomResizedCrop: {size: ["${image_size}", "${image_size}"], scale: [0.6, 1.0], interpolation: 3}
  D4: {p: 1}  # a lesion has no up or left
  RandomBrightnessContrast: {brightness_limit: 0.1, contrast_limit: 0.1, p: 0.8}
