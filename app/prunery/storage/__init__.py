"""The database. Functions take a session, and their callers decide when it commits."""
