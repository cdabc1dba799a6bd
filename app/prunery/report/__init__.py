"""The run report: one self-contained HTML file, a pure function of a run's results."""
