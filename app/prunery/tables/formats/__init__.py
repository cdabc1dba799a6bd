"""One reader for each file format, each giving untyped cells."""
