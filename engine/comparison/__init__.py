"""Comparing a query with one stored question term by term, to find what an embedding misses."""
