"""What every part runs on: background tasks, signals, time limits, secrets and errors."""
