"""The video record, dataset readers, feature files and training batches."""
