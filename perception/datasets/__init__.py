"""Labelled images in the YOLO, COCO, VOC and VisDrone formats, and scores on them."""
