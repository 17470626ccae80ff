# @package _global_
defaults:
  - override /dataset: synthetic
  - override /backbone: motion
  - override /method: paper
  - override /clusterer: faiss

trainer:
  max_steps: 1500
