"""Cut each asset's readings into lives, with their ages, endings and steps."""
