"""The HTTP API: one router per resource, behind one gateway."""
