"""What other programs know about a run: ssh, Slurm, and the process that writes its log."""
