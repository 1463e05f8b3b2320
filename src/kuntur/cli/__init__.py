"""The command line: `kuntur NOUN VERB` and the condor_* commands."""
