"""`pantilt evaluate`."""

from pathlib import Path

from scenarios.detection.flags import DetectorFlags


class Evaluate(DetectorFlags):
    """Score a detector on labelled images with the COCO scorer: all, small and other targets."""

    data: Path
    """A data set in the YOLO, COCO, VOC or VisDrone format."""
    split: str = "val"
    """A data set without splits is scored whole."""
    out: Path | None = None
    """The folder for the results. The default is a new one under results/runs."""

    def run(self) -> None:
        from scenarios.detection.evaluation import evaluate

        evaluate(self)
