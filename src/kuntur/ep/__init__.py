"""The execution point: it owns a machine's resources, and runs jobs on them."""
