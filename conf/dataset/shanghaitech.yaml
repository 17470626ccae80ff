fps: 24 # For the times of features and frames that have no video file.
reader:
  _target_: clean_anomaly.data.datasets.shanghaitech.read_shanghaitech
  root: ${dataset.root}
  cache_dir: ${cache_dir}
