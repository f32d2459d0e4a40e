"""What a record means: its health, its checkpoints, and how it compares."""
