"""The keeper: spawns, signals, measures and reaps jobs, and outlives a restart of its role."""
