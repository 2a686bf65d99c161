"""Why a workload does not run. `explaining.explain` goes from objects to causes."""
