"""`report.html`: one file with its data, pictures, style and code, which needs no network."""
