# @package _global_
defaults:
  - override /dataset: shanghaitech
  - override /backbone: null # The paper's is C3D, which comes as dataset.features.
  - override /method: paper
  - override /clusterer: faiss
