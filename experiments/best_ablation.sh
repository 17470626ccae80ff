#!/bin/sh
# method=best, and then without each of its parts: a sweep of three seeds for each.
#   experiments/best_ablation.sh dataset=ucf_crime dataset.root=DIR [OVERRIDE ...]
set -ef
for change in method=best \
  loss.cluster_weight=0 loss.clusterings=[scores] loss.clusterings=[activations] loss.top_weight=0 \
  network.views=[own,mean,distance] network.views=[own,neighbours,distance] \
  network.views=[own,neighbours,mean] network.mixing=0 network.feature_dropout=0 \
  training.averaging=0 smoothing=1 scaling=standard
do
  "${PYTHON:-python}" -m clean_anomaly --multirun "$change" seed=0,1,2 alarms.folds=0 "$@"
done
