# @package _global_
# The laptop recipe, cut down to a first result in minutes.
defaults: [laptop, _self_]

trainer: {max_epochs: 2}
image_size: 96
