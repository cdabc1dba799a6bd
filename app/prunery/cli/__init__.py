"""The command line. It talks to the API as any client does."""
