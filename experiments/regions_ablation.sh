#!/bin/sh
# What each part of the default detector adds. The arguments are those of regions.py, such as:
#   experiments/regions_ablation.sh videos.csv --masks masks.npz --out-of-fold train
set -e
measure() { "${PYTHON:-python}" "$(dirname "$0")/regions.py" --seeds 3 "$@"; }

measure "$@" --set '{}' '{"regions": {"memory": 1}}' '{"regions": {"units": 1}}' \
  '{"loss": {"cluster_weight": 0}}' '{"regions": {"prior": 0}}' '{"regions": {"hold": 0}}'
for videos in 0 1 3; do
  measure "$@" --anomalous $videos
done
