"""Segment scores to metrics."""
