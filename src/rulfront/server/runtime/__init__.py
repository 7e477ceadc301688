"""The server's processes, their queue and schedule, the database and backups."""
