"""The fewest objects and nodes with which one workload still has its cause."""
