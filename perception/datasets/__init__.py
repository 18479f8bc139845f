"""Labelled images in the formats of published sets and of labelling tools, and scores on them."""
