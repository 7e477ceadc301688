"""`run`, `select` and `backtest`, end to end."""
