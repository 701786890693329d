"""Arrays to a fitted model, with NumPy and SciPy alone."""
