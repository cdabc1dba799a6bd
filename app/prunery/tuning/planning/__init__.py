"""From a submitted spec to a plan."""
