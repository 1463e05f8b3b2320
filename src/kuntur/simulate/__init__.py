"""Trying a policy before it is deployed: a workload runs through the real cores, on kuntur.sim's clock."""
