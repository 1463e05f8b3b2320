"""What an execution point decides. It touches no socket, file, clock or global source of randomness."""
