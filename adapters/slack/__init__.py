"""The Slack adapter, on Socket Mode."""
