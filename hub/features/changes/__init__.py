"""What a turn changed in its folder: showing it, and taking it back."""
