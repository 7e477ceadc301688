"""The API, under /api/v1/. Its routes and fields are public, and stay as they are."""
