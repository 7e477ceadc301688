"""Units and fleets, their lifetimes, the ways to split them, and simulators with a known law."""
