"""What the central manager decides. Nothing here touches a socket, a file or a clock."""
