"""`report.html`: a page with embedded data, styles and scripts, which plays the run's clips."""
