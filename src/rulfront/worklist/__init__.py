"""From a model and a fleet to a work list: forecasts, actions, due dates, spares and reasons."""
