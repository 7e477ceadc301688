"""What release 62c6e2a saved and how it computed, frozen. tests/compatibility/test_format_1.py guards all of it."""
