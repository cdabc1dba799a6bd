"""A run as a notebook shows it: frames, figures and a verdict."""
