"""A folder for each component. Its `ADDON` is the target of an entry point, by which `registry` finds it."""
