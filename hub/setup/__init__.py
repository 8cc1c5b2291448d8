"""Getting a workspace running and keeping it so: `setup`, `doctor` and `service`."""
