"""The access point: it owns jobs, and alone decides their state."""
