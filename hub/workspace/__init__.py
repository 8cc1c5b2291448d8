"""The files under `.clawmini`: where they are, what they may hold, and how they change."""
