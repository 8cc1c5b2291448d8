"""The `clawmini` command. Each module imports what it needs when it runs, since most commands last milliseconds."""
