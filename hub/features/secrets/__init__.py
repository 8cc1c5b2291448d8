"""Keeps secrets out of the settings that git takes, and says if git has one already."""
