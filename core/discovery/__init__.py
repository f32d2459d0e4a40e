"""Walks folders, tells what each file is, and groups files into jobs."""
