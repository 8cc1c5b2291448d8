"""Messages and reminders that are sent on a schedule."""
