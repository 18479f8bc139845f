"""The commands that detect and track in images, and that train the networks."""
