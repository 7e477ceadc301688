"""From a user's tables to lives: the description, the typed store, events, steps and the audit."""
