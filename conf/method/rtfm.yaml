# @package _global_
# Tian et al., ICCV 2021. docs/methods.md says which values are theirs.
defaults:
  - /loss: magnitude
  - _self_

scaling: sqrt

network:
  _target_: clean_anomaly.detection.rtfm.RTFMNetwork
  branch: 128 # The width of the four temporal branches. null is theirs: a quarter of the features'.
  dropout: 0.7

optimizer:
  _target_: torch.optim.Adam
  weight_decay: 0.005
  fused: true

training:
  learning_rate: 1.0e-4
  batch_size: 64
  balanced: true
  segments: 32

trainer:
  max_steps: 100
