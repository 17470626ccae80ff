defaults: [full, _self_]

pseudo_labels: false
distance_weight: 0.0
