"""Alerts from readings alone."""
