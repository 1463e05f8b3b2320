"""What file agents do. Everything here blocks, and runs as the user whose files it touches."""
