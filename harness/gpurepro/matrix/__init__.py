"""One catalogue over several versions: a matrix, and a bisection."""
