"""Saves a released model, loads it and predicts."""
