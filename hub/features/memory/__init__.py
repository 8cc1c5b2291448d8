"""What agents remember, and search over that and the chats."""
