"""What a component's `capture` is written with: the rules for what may leave a cluster, and the hooks."""
