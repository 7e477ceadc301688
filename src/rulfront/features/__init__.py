"""From readings to a predictor's inputs, in NumPy alone. Time here is in cycles, rescaled so that the cap is 125."""
