"""The central manager: it makes matches and gets out of the way."""
