motion:
  _target_: clean_anomaly.backbones.motion.MotionBackbone
