dinov2:
  _target_: clean_anomaly.backbones.dinov2.Dinov2Backbone
  weights: facebook/dinov2-small # A name on the Hugging Face Hub, or a folder.
  crops: ${backbone.crops}
  cache_dir: ${cache_dir}
