"""The front ends: what every chat adapter shares, then Telegram, Discord and the web page."""
