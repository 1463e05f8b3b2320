"""Workflows: the DAG language, and DAGMan, which runs a DAG as a client of the access point.

`manager_job.prepare` turns DAG files and options into the submit description of the DAGMan job.
"""
