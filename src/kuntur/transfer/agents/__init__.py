"""The one way in which a role touches users' files: it hands a blocking call, a chore, to a file agent.

In a pool of one user the agent is a set of threads. In a shared pool it is a process that runs as the user,
so a chore must be a module's own function, whose annotations say what crosses in each direction.
"""
