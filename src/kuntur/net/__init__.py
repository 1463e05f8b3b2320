"""What the shells of all roles share: starting up, serving HTTP, links and timers."""
