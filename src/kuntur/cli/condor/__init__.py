"""The condor_* commands. Their start-up time is their whole cost, so they import little."""
