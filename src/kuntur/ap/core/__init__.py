"""What the access point decides. Nothing here touches a socket, a file or a clock.

`AccessPointCore` is the way in. Events change its state at once, and `take_batch` then gives all that follows
from them: rows to commit, and only after that, messages to send and files to move.
"""
