"""A source becomes findings: scores, fronts for each data set, warnings, placing. Nothing here imports torch."""
