c3d:
  _target_: clean_anomaly.backbones.c3d.C3DBackbone
  weights: ${oc.env:CLEAN_ANOMALY_C3D,null} # A file. null downloads the Sports-1M weights.
  crops: ${backbone.crops}
  cache_dir: ${cache_dir}
