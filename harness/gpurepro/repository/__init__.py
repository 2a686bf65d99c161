"""A stack from a folder or a git revision."""
