"""An annex: execution points that run as jobs of another system, called pilots, and serve one user."""
