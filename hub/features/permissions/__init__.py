"""What the owner lets through the walls: modes, hosts, outside commands and changed settings."""
