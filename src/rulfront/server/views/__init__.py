"""The pages. Each file has one, and the actions of its forms."""
