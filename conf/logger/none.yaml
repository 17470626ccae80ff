# No training curves.
