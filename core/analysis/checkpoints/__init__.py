"""Which checkpoints a run has, and which one to use."""
