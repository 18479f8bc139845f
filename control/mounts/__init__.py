"""What turns the camera: the servo law and its presets, the wiring of channels, and the cradle."""
