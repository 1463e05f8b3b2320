"""Checking a submit file, a DAG or a configuration without running it."""
