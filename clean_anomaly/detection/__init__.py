"""The scorer, clusterers, pseudo labels, losses and training."""
