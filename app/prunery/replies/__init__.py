"""The shapes of the API's replies, light enough for a client to import."""
