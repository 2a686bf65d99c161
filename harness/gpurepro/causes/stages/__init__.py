"""One module for each place where a workload can be held."""
