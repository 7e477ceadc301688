"""From a DATA argument to a data set: infer a description of the tables, read by it, and audit the result."""
