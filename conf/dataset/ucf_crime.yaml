fps: 30 # For the times of features and frames that have no video file.
reader:
  _target_: clean_anomaly.data.datasets.ucf_crime.read_ucf_crime
  root: ${dataset.root}
  cache_dir: ${cache_dir}
