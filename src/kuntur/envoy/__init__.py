"""A machine's standing in a pool of several: joining it, staying certified, and taking its commands."""
