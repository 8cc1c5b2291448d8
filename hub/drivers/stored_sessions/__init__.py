"""The sessions that each CLI keeps on disk, whether the hub or a terminal began them."""
