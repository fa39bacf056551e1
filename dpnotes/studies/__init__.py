"""A study's description, its trials, its store and its runner."""
