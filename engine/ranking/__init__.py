"""Scoring the retrieved candidates."""
