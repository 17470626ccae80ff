_target_: clean_anomaly.detection.clusterers.BatchedClusterer
iterations: 4
power_iterations: 3
