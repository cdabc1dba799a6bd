"""The figures, curves and tables by which a model is signed off."""
