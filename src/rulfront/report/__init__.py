"""Charts and the page. They draw finished numbers."""
