"""What every chat adapter shares. An adapter implements `platform.Platform` and hands it to `bridge.serve`."""
