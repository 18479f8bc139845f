"""The networks, in torch. Only training and export import them, but for `architecture`."""
