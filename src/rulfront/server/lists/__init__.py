"""Making, storing and holding work lists."""
