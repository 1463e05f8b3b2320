"""Other batch systems: handing jobs to them, and running execution points as their jobs."""
