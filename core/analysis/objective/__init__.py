"""What a run is for: the metric that it is judged by, and which way is better."""
