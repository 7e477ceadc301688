"""Plan, execute, store and score the runs of a study."""
