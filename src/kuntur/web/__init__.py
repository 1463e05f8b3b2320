"""The dashboard: pages that a process of the user's own draws from the pool's HTTP API."""
