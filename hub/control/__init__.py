"""What a terminal command needs to reach the hub. It loads quickly, since every command waits for it."""
