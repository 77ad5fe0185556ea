"""One self-contained HTML report a task, of all that the studies found."""
