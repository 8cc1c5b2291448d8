"""Removes, after a stated time, the files that would otherwise pile up."""
