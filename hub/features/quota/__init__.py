"""How full the context and the subscription are, and who can carry on when the quota is spent."""
