"""Certificates and tokens: making them, keeping them and checking them. A personal pool never loads this."""
