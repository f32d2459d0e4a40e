"""Bytes in, observations out. Nothing here touches a file, a clock or a style."""
