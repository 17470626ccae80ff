#!/bin/sh
# All four methods with five seeds. The threshold is left out, since it changes no score.
#   experiments/methods.sh dataset=ucf_crime dataset.root=DIR [OVERRIDE ...]
exec "${PYTHON:-python}" -m clean_anomaly --multirun \
  method=best,paper,sultani,rtfm seed=0,1,2,3,4 alarms.folds=0 "$@"
