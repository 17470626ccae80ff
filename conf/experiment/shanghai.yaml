# @package _global_
defaults:
  - override /dataset: shanghaitech
  - override /backbone: c3d
  - override /method: paper
  - override /clusterer: faiss

dataset:
  sample_fps: null

backbone:
  crops: 1

alarms:
  folds: 0
