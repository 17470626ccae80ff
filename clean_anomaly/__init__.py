"""Find anomalies in video from video-level labels alone."""
