"""Trained runs, tried on other readings than their own: those of another data set, or faulty ones."""
