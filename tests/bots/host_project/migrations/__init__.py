"""A host project's own migrations, which Askwell must not load."""

raise ImportError("Askwell imported the top-level package `migrations` of the host project.")
