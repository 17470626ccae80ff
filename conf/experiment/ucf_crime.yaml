# @package _global_
defaults:
  - override /dataset: ucf_crime
  - override /backbone: c3d
  - override /method: paper
  - override /clusterer: faiss

backbone:
  crops: 1
