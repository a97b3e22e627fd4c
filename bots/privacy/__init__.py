"""Erasing one user from the database and its backups, and again after a restore."""
