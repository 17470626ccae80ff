_target_: clean_anomaly.backbones.motion.MotionBackbone
