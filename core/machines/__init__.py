"""What Slurm, processes and GPUs say about a run."""
