import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def landscape():
    """Makes a seeded picture with corners at every scale."""

    def paint(seed, width=900, height=600):
        rng = np.random.default_rng(seed)
        image = cv2.resize(rng.integers(60, 200, (5, 7, 3), np.uint8), (width, height))
        for _ in range(width * height // 900):
            centre, size = rng.uniform(0, (width, height)), rng.uniform(5, 40, 2)
            outline = cv2.boxPoints((centre.tolist(), size.tolist(), rng.uniform(0, 90)))
            cv2.fillPoly(image, [outline.astype(np.int32)], rng.uniform(0, 255, 3), cv2.LINE_AA)
        return cv2.GaussianBlur(image, (0, 0), 0.8)

    return paint


@pytest.fixture(scope="session")
def drifting():
    """The homography from a landscape to a 320 x 240 frame of a camera that slides and rolls."""

    def at(frame):
        rigid = cv2.getRotationMatrix2D((160, 120), 0.15 * frame, 1 + 0.002 * frame)
        slide = [[1, 0, -100 - 3 * frame], [0, 1, -150 - 12 * np.sin(frame / 6)], [0, 0, 1]]
        return np.vstack([rigid, (2e-6 * frame, 0, 1)]) @ slide

    return at
