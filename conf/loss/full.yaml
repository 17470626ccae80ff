_target_: clean_anomaly.detection.loss.ClusterLoss
pseudo_labels: true
distance_weight: 0.05 # lambda
alpha: 1.0
