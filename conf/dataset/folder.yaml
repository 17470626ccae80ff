reader:
  _target_: clean_anomaly.data.datasets.folder.read_folder
  root: ${dataset.root}
