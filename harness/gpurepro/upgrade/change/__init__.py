"""What TO changes, judged from the files before any cluster starts."""
