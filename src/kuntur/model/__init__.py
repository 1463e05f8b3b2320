"""The vocabulary that everything shares: ids, states, phases and hold codes."""
