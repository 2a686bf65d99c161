"""The steps of a rehearsal. Each acts on a cluster and writes what it saw into the history; none gives a verdict."""
