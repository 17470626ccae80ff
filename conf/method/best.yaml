# @package _global_
# This project's own. docs/methods.md describes it.
defaults:
  - /loss: two_clusterings
  - _self_

scaling: sqrt

network:
  _target_: clean_anomaly.detection.best.ContextNetwork
  fc1: 128
  fc2: 32
  views: [own, neighbours, mean, distance]
  reach: 3
  dropout: 0.7
  context_dropout: 0.2
  feature_dropout: 0.25
  mixing: 0.4

optimizer:
  _target_: torch.optim.AdamW
  weight_decay: 0.05
  fused: true

training:
  learning_rate: 1.0e-3
  batch_size: 32
  balanced: true
  warmup_steps: 200
  averaging: 0.99
  smoothing: 3

trainer:
  max_steps: 1500
