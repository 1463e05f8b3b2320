"""What both ends of a file transfer share."""
