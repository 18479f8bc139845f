import contextlib

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from control import geometry
from control.metrics import error_deg
from control.rig import Camera


def test_the_field_of_view_is_horizontal():
    ray = geometry.camera_to_base(-10.0, 0.0, (1.0, 0.0, 0.0))
    assert geometry.ray_to_pixel(Camera(), ray) == pytest.approx((320 + 97.7, 240), abs=0.05)


def test_projection_agrees_with_opencv_and_inverts():
    camera = Camera(k1=-0.2, k2=0.05)
    rays = np.random.default_rng(0).uniform((1, -0.55, -0.4), (1, 0.55, 0.4), (200, 3))
    matrix = np.array([[camera.focal_px, 0, 320], [0, camera.focal_px, 240], [0, 0, 1]])
    points = np.column_stack([-rays[:, 1], -rays[:, 2], rays[:, 0]])
    expected, _ = cv2.projectPoints(
        points, np.zeros(3), np.zeros(3), matrix, np.array([-0.2, 0.05, 0, 0])
    )
    pixels = geometry.ray_to_pixel(camera, rays.T)
    assert np.transpose(pixels) == pytest.approx(expected[:, 0])
    assert np.transpose(geometry.pixel_to_ray(camera, *pixels)[1:]) == pytest.approx(rays[:, 1:])


def test_rotations_agree_with_scipy():
    for pan, tilt in np.random.default_rng(1).uniform((-170, -85), (170, 85), (50, 2)):
        matrix = geometry.rotation_matrix(pan, tilt)
        assert matrix == pytest.approx(
            Rotation.from_euler("ZY", [pan, tilt], degrees=True).as_matrix()
        )
        assert geometry.bearing_deg(matrix[:, 0]) == pytest.approx((pan, tilt))
        assert geometry.base_to_camera(pan, tilt, matrix[:, 0]) == pytest.approx((1, 0, 0))
        assert error_deg(np.array([pan, tilt])) == pytest.approx(
            geometry.off_axis_deg(matrix[:, 0])
        )


@pytest.mark.parametrize("pan_deg", [35, 65.9, 120, 180])
def test_nothing_outside_the_view_folds_back_into_it(pan_deg):
    camera = Camera(k1=-0.2)
    assert geometry.in_view(camera, geometry.camera_to_base(25.0, 0.0, (1.0, 0.0, 0.0)))
    assert not geometry.in_view(camera, geometry.camera_to_base(pan_deg, 0.0, (1.0, 0.0, 0.0)))


def test_every_lens_that_a_rig_accepts_gives_its_pixels_back():
    rng, tried = np.random.default_rng(0), 0
    x_px, y_px = np.linspace(0, 1, 40) * [[320], [240]]
    while tried < 1500:
        k1, k2 = rng.uniform(-1, 1, 2) ** rng.choice([1, 3, 5], 2)
        with contextlib.suppress(ValueError):
            lens = Camera(hfov_deg=rng.uniform(30, 150), k1=k1, k2=k2)
            tried += 1
            back_px = geometry.ray_to_pixel(lens, geometry.pixel_to_ray(lens, x_px, y_px))
            assert np.abs(np.subtract(back_px, (x_px, y_px))).max() < 0.05, lens
