"""YuniKorn in a capture."""
