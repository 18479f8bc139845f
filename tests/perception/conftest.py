import os
from pathlib import Path

import numpy as np
import pytest

from perception.datasets.yolo import describe_dataset, write_sample


@pytest.fixture
def squares(tmp_path):
    """White rectangles on black, in the YOLO layout."""
    describe_dataset(tmp_path / "squares", ["square"], "construction")
    for number, (x, y) in enumerate(np.random.default_rng(0).integers(10, 90, (8, 2))):
        image = np.zeros((140, 200, 3), np.uint8)
        image[y : y + 20, x : x + 30] = 255
        box_px, split = np.array([[x, y, x + 30, y + 20]]), "train" if number < 6 else "val"
        write_sample(tmp_path / "squares", split, str(number), image, box_px, [0])
    return tmp_path / "squares"


@pytest.fixture
def real_data():
    if "PANTILT_DATA" not in os.environ:
        pytest.skip("PANTILT_DATA names the folder of real data")
    return Path(os.environ["PANTILT_DATA"])
