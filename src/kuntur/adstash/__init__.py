"""Exporting history to a search engine or to JSON files, each record once."""
