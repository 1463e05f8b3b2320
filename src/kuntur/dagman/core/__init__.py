"""What DAGMan decides. It takes facts and the time, returns actions, and touches nothing."""
