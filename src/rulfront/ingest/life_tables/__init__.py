"""Tables with ages and outcomes, and no readings: life tables, and logs of repairs."""
