import cv2
import numpy as np
import pytest

from control.errors import InputError
from control.geometry import ray_to_pixel
from control.rig import Camera
from hardware.calibration.lens.chessboard import calibrate_from_photos
from hardware.calibration.lens.files import read_intrinsics
from hardware.calibration.lens.intrinsics import Intrinsics

MATRIX = np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]])
DISTORTION = np.array([-0.25, -0.04, 0, 0, 0.2])
ROS = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [5e2, 0, 320, 0, 500, 240, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.25, -0.04, 0, 0, 0.2]}
"""
ROS_TOPIC = """height: 480
width: 640
D: [-0.25, -0.04, 0, 0, 0.2]
K: [500, 0, 320, 0, 500, 240, 0, 0, 1]
---
"""


def read(tmp_path, text):
    (tmp_path / "lens.yaml").write_text(text, encoding="utf-8")
    return read_intrinsics(tmp_path / "lens.yaml")


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_reads_what_opencv_writes(tmp_path, suffix):
    storage = cv2.FileStorage(str(tmp_path / f"lens{suffix}"), cv2.FILE_STORAGE_WRITE)
    values = {"image_width": 640, "image_height": 480, "camera_matrix": MATRIX}
    for key, value in (values | {"distortion_coefficients": DISTORTION[None]}).items():
        storage.write(key, value)
    storage.release()
    lens = read_intrinsics(tmp_path / f"lens{suffix}")
    assert lens.size_px == (640, 480)
    np.testing.assert_allclose([*lens.matrix.flat, *lens.distortion], [*MATRIX.flat, *DISTORTION])


@pytest.mark.parametrize("text", [ROS, ROS_TOPIC, "\ufeff" + ROS.replace("\n", "\r\n")])
def test_a_ros_lens_projects_as_opencv_does_at_any_scale(tmp_path, text):
    camera = read(tmp_path, text).applied_to(Camera(width_px=1280, height_px=960))
    point = np.array([[0.55, 0.3, 1.0]])
    expected_px = cv2.projectPoints(point, np.zeros(3), np.zeros(3), MATRIX, DISTORTION)[0].ravel()
    assert camera.focal_px == pytest.approx(1000)
    assert ray_to_pixel(camera, (1.0, -0.55, -0.3)) == pytest.approx(2 * expected_px, abs=2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no 3 x 3 camera_matrix"),
        ("- 1\n- 2", "not a calibration file"),
        ("a: [1", "not valid YAML"),
        ("<opencv_storage>", "not valid YAML, XML"),
        (ROS.replace("plumb_bob", "equidistant"), "not for a pinhole lens"),
        (ROS.replace("5e2", ".nan"), "not a number"),
        (ROS.replace("5e2", "0"), "positive focal length"),
        (ROS.replace("image_height: 480", ""), "both a positive image_width"),
        (ROS.replace("480", "360"), "another shape"),
        (ROS.replace("320", "640"), "principal point"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text).applied_to(Camera())


def draw_boards(folder, leans):
    squares = np.kron(np.indices((7, 10)).sum(axis=0) % 2, np.full((40, 40), 255)).astype(np.uint8)
    for index, lean in enumerate(leans):
        rotation = cv2.Rodrigues(np.array([*lean, 0.1 * index]))[0]
        pose = np.column_stack([rotation[:, :2], rotation @ (-200, -140, 0) + (0, 0, 600)])
        photo = cv2.warpPerspective(squares, MATRIX @ pose, (640, 480), borderValue=255)
        cv2.imwrite(str(folder / f"{index}.png"), cv2.GaussianBlur(photo, (5, 5), 1))


def test_chessboard_photos_give_the_focal_length(tmp_path):
    draw_boards(tmp_path, [(0.5, 0), (-0.5, 0.1), (0, 0.5), (0.1, -0.5), (0.4, 0.4)])
    assert calibrate_from_photos(tmp_path, (9, 6)).matrix[0, 0] == pytest.approx(500, rel=0.01)


def test_chessboards_that_all_face_the_camera_are_refused(tmp_path):
    draw_boards(tmp_path, [(0, 0)] * 4)
    with pytest.raises(InputError, match="lean the board"):
        calibrate_from_photos(tmp_path, (9, 6))


def test_real_photos_agree_with_opencvs_own_file(data):
    folder = data / "camera-calibration"
    from_photos = calibrate_from_photos(folder / "chessboard", (9, 6)).applied_to(Camera())
    from_file = read_intrinsics(folder / "left_intrinsics.yml").applied_to(Camera())
    assert from_file.focal_px == pytest.approx(535.9, abs=0.1)
    assert from_photos.focal_px == pytest.approx(535.9, rel=0.01)


def test_real_ros_files(data):
    folder, wide = data / "camera-calibration", Camera(width_px=1280, height_px=720)
    usb = read_intrinsics(folder / "camera_info.yaml").applied_to(Camera())
    assert (usb.focal_px, usb.k1) == pytest.approx((438.783, -0.362), abs=0.001)
    pi = read_intrinsics(folder / "camerav2_1280x720.yaml").applied_to(wide)
    assert pi.focal_px == pytest.approx(1276.7, abs=0.1)


@pytest.mark.parametrize(
    ("size_px", "focal_px", "terms", "hfov_deg"),
    [
        ((1536, 864), 683.3, [0.135, -0.097, -0.006, -0.004, 0], 96.7),
        ((1280, 720), 1075.7, [0.121, -1.769, 0.01, 0.007, 15.03], 61.5),
        ((640, 480), 1131.5, [0.464, -2.423, -0.008, 0.002, 3.369], 31.6),
    ],
)
def test_terms_that_run_wild_in_the_corners_still_give_the_lens(size_px, focal_px, terms, hfov_deg):
    matrix = np.array([[focal_px, 0, size_px[0] / 2], [0, focal_px, size_px[1] / 2], [0, 0, 1]])
    lens = Intrinsics("lens", matrix, np.array(terms), size_px)
    camera = lens.applied_to(Camera(width_px=size_px[0], height_px=size_px[1]))
    assert camera.hfov_deg == pytest.approx(hfov_deg, abs=0.05)
    right, radial = 0.3 * size_px[0] / focal_px, np.multiply(terms, [1, 1, 0, 0, 1])
    landed, _ = cv2.projectPoints(np.array([[right, 0, 1]]), (0, 0, 0), (0, 0, 0), matrix, radial)
    assert ray_to_pixel(camera, (1, -right, 0))[0] == pytest.approx(landed.flat[0], rel=0.005)


def test_distortion_that_is_not_kept_whole_is_noted(tmp_path, caplog):
    read(tmp_path, ROS).applied_to(Camera())
    assert not caplog.text
    read(tmp_path, ROS.replace("0.2]", "15]")).applied_to(Camera())
    assert "of the way to the corners" in caplog.text


TERMS = "-0.25, -0.04, 0, 0, 0.2"
FORMS = {
    "OpenCV's JSON": f"""{{\n\t// flags: +fix_aspectRatio\n\t"image_size": [640, 480], /* px */
        "cameraMatrix": {{"type_id": "opencv-matrix", "data": [500, 0, 320, 0, 500, 240, 0, 0, 1]}},
        "source": "http://a/b", "dist_coeff": [[{TERMS}]]}}""",
    "Kalibr": f"""cam0:\n  camera_model: pinhole\n  intrinsics: [500, 500, 320, 240]
  distortion_model: radtan\n  distortion_coeffs: [{TERMS}]\n  resolution: [640, 480]""",
    "SLAM": "%YAML:1.0\n"
    + "".join(
        f"Camera.{key}: {value}\n"
        for key, value in zip(
            ("fx", "fy", "cx", "cy", "k1", "k2", "k3", "width", "height"),
            (500, 500, 320, 240, -0.25, -0.04, 0.2, 640, 480),
            strict=True,
        )
    ),
    "ost.txt": "# oST version 5.0 parameters\n\n[image]\n\nwidth\n640\n\nheight\n480\n\n[left]\n\n"
    "camera matrix\n500 0 320\n0 500 240\n0 0 1\n\ndistortion\n-0.25 -0.04 0 0 0.2\n",
    "npz": None,
}


@pytest.mark.parametrize("form", FORMS)
def test_other_programs_files_give_the_same_lens(tmp_path, form):
    np.savez(tmp_path / "a.npz", mtx=MATRIX, dist=DISTORTION[None], image_size=(640, 480))
    lens = read(tmp_path, FORMS[form]) if FORMS[form] else read_intrinsics(tmp_path / "a.npz")
    assert lens.size_px == (640, 480)
    np.testing.assert_allclose([*lens.matrix.flat, *lens.distortion], [*MATRIX.flat, *DISTORTION])
