defaults: [full, _self_]

pseudo_labels: false
