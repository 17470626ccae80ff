defaults: [full, _self_]

distance_weight: 0.0
