"""Lifetime estimators and laws, calibration and proper scores. Arrays in, arrays out."""
