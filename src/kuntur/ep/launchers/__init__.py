"""The ways of starting a job other than as a plain program. `base.py` has the interface."""
