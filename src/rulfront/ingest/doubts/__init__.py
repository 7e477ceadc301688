"""Signs that the tables mean something other than they seem to. Each becomes a question."""
