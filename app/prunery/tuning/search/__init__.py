"""Growing and scoring the candidates of one growth setting."""
