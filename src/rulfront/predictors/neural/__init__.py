"""Backbones, heads and the fit loop. Time here is in cycles, rescaled so that the cap is 125."""
