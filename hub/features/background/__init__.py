"""Work that an agent leaves running after its turn: its CLI's background tasks, and any process that it let go of."""
