root: ${cache_dir}/synthetic # The videos are rendered here.
train_videos: 32
test_videos: 16
frames: 192
seed: 0
reader:
  _target_: clean_anomaly.data.datasets.synthetic.render_synthetic
  root: ${dataset.root}
  train_videos: ${dataset.train_videos}
  test_videos: ${dataset.test_videos}
  frames: ${dataset.frames}
  seed: ${dataset.seed}
