path: null # The CSV file.
reader:
  _target_: clean_anomaly.data.datasets.manifest.read_manifest
  path: ${dataset.path}
