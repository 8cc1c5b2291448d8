"""The hub: workspace, chat log, engine, drivers and the command line."""

__version__ = "0.2.0"
