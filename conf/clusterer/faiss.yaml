_target_: clean_anomaly.detection.clusterers.FaissClusterer
iterations: 10
restarts: 3
