"""Fleets: the type, its readers, the simulator, the audit and folds."""
