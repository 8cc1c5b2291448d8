"""The built-in plug-ins. Each uses `hub.api` alone, and is removed by deleting its folder and its entry points."""
