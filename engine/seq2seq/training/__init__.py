"""Runs only in the child process, so that training never holds the serving process's GIL."""
