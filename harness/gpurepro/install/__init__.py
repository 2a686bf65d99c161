"""Installing a controller from its own manifests or chart."""
