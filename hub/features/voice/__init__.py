"""Voice notes in, spoken answers out."""
