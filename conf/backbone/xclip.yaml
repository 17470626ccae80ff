xclip:
  _target_: clean_anomaly.backbones.xclip.XClipBackbone
  weights: microsoft/xclip-base-patch32 # A name on the Hugging Face Hub, or a folder.
  crops: ${backbone.crops}
  cache_dir: ${cache_dir}
