"""Where bytes come from, and how a growing, rotating file is followed."""
