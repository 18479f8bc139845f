"""The filmed twin, whose world is a video, a folder of frames or a photo."""
