"""The hub as a process: its lock, its log, its plug-ins and its control socket."""
