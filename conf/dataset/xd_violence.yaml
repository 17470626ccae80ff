fps: 24 # For the times of features and frames that have no video file.
reader:
  _target_: clean_anomaly.data.datasets.xd_violence.read_xd_violence
  root: ${dataset.root}
  cache_dir: ${cache_dir}
  features: ${dataset.features}
