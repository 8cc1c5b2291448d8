"""Traffic on both platforms through kills and faults, checked from outside the hub."""
