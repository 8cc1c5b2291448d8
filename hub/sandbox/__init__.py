"""What a confined process can see and change."""
