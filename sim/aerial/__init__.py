"""A camera that flies over people and cars: the site, the flight, and frames to train on."""
