"""Rules that read a history, need no cluster, and know no particular bug."""
