"""The state of each page: validated settings and computed results."""
