# @package _global_
defaults:
  - override /dataset: ucf_crime
  - override /backbone: c3d
  - override /method: paper
  - override /clusterer: faiss

paper_scaling: sphere # Each video is another scene: see docs/method.md.

dataset:
  sample_fps: null

backbone:
  crops: 1

alarms:
  folds: 0
