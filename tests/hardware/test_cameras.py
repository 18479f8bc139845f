"""Real cameras, played by loopback servers and files, and the marker detector."""

import os
import queue
import random
import socket
import sys
import threading
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hardware.cameras import LiveCamera, capture, live, login, open_camera, without_password
from hardware.cameras.address import split_login
from hardware.cameras.mjpeg import JpegSplitter
from hardware.cameras.rate import frame_rate
from hardware.errors import DeviceError
from perception.detectors import make_detector
from perception.detectors.marker import marker_picture
from perception.images import read_image
from tests.hardware.streams import JPEG, RED, http_camera, rtsp_camera

DIGEST = 'Digest realm="cam", nonce="n1", qop="auth,auth-int", algorithm='


class Feed:
    """Hands the camera's thread one picture at a time, and waits until it has been taken."""

    def __init__(self):
        self.queue = queue.Queue()
        self.queue.put(RED)

    def pictures(self, start_s):
        while (picture := self.queue.get()) is not None:
            yield picture
            self.queue.task_done()

    def show(self, *pictures):
        for picture in pictures:
            self.queue.put(picture)
        self.queue.join()


@pytest.fixture
def fed():
    feed = Feed()
    with closing(LiveCamera("7", feed.pictures)) as camera:
        yield feed, camera
        feed.queue.put(None)


def test_a_slow_reader_gets_the_newest_frame_and_the_drops_are_counted(fed):
    feed, camera = fed
    for newest in range(5, 60, 6):  # Six frames to a read: 30 a second, read at 5 Hz.
        feed.show(*(np.full_like(RED, number) for number in range(newest - 5, newest + 1)))
        assert camera.read().image[0, 0, 0] == newest
    assert camera.dropped_frames == 50


def test_a_camera_that_falls_silent_or_sends_only_damage_is_named(fed):
    feed, camera = fed
    camera.gaps.patience_s = 0.05
    for pictures in ([], [b"\xff\xd8\xff not a picture \xff\xd9"]):
        feed.show(*pictures)
        with pytest.raises(DeviceError, match="camera 7 gives no frame"):
            camera.read()
    feed.show(JPEG)
    assert camera.read().image[0, 0] == pytest.approx((255, 0, 0), abs=2)


def test_a_change_of_size_is_refused(fed):
    feed, camera = fed
    feed.show(RED[:32])
    with pytest.raises(DeviceError, match="changed its frame size to 64 x 32"):
        camera.read()


def test_the_splitter_survives_thumbnails_cut_frames_noise_and_any_chunking():
    thumbnail = b"\xff\xe1" + (2 + len(JPEG)).to_bytes(2) + JPEG
    with_thumbnail = JPEG[:2] + thumbnail + JPEG[2:]
    chance = random.Random(0)
    for _ in range(300):
        noise = chance.randbytes(chance.randrange(200)).replace(b"\xd8", b"")
        stream = noise + with_thumbnail + noise + JPEG[:-10] + b"\r\n--frame\r\n" + JPEG + noise
        splitter, size = JpegSplitter(), chance.randint(1, 900)
        chunks = (stream[at : at + size] for at in range(0, len(stream), size))
        assert [jpeg for chunk in chunks for jpeg in splitter.feed(chunk)] == [with_thumbnail, JPEG]


def test_the_splitter_recovers_from_any_bytes():
    chance = random.Random(1)
    for _ in range(100):
        splitter = JpegSplitter()
        list(splitter.feed(bytes(chance.choices(b"\xff\xff\xd8\xd9\xda\0\1\xe0", k=300))))
        assert list(splitter.feed(bytes(70_000) + JPEG + JPEG))[-1] == JPEG


@pytest.mark.parametrize("password", ["p%40ss%2Fw", "p@ss/w"])
def test_a_stream_opens_with_a_login_and_gives_a_frame_without_waiting_for_the_next(password):
    with (
        http_camera(lambda connection: [JPEG, 30], login=("me", "p@ss/w")) as server,
        open_camera(f"http://me:{password}@{server.host}/old") as camera,
    ):
        assert (camera.name, camera.size_px) == (f"http://***@{server.host}/old", (64, 48))


@pytest.mark.parametrize(
    ("challenges", "used"),
    [
        ([DIGEST + "SHA-256", DIGEST + "MD5"], "SHA-256"),
        ([f"Basic realm=cam, {DIGEST}SHA-999, {DIGEST}MD5"], "MD5"),
        (["Negotiate", 'Digest realm="cam", nonce="n1", opaque=""'], 'opaque=""'),
    ],
)
def test_a_digest_login_works_and_a_wrong_one_is_tried_once(challenges, used):
    with http_camera(login=("me", "rïght"), challenges=challenges) as server:
        with open_camera(f"http://me:rïght@{server.host}/v?a=1"):
            assert used in server.logins.pop()
        with pytest.raises(DeviceError, match="user and password"):
            open_camera(f"http://me:wrong@{server.host}/v").__enter__()
        assert len(server.logins) == 1


def test_a_digest_is_the_one_in_rfc_7616s_example(monkeypatch):
    own_nonce = "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ"
    monkeypatch.setattr(login.secrets, "token_hex", lambda size: own_nonce)
    asked = (
        'Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm=SHA-256,'
        ' nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v"'
    )
    answer = login.authorization([asked], ("Mufasa", "Circle of Life"), "/dir/index.html")
    assert "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1" in answer


def test_a_web_page_is_explained():
    with http_camera(content_type="text/html") as server:  # noqa: SIM117
        with pytest.raises(DeviceError, match="not a video stream"):
            open_camera(f"http://{server.host}/").__enter__()


def test_rtsp_takes_a_login_and_a_wrong_one_is_tried_once():
    with rtsp_camera(30, login=("me", "p@ss/w#")) as server:
        with pytest.raises(DeviceError, match="user and password"):
            open_camera(f"rtsp://me:wrong@{server.host}/v").__enter__()
        assert len(server.logins) == 1
        with open_camera(f"rtsp://me:p@ss/w#@{server.host}/v") as camera:
            assert camera.read().image[0, 0] == pytest.approx((255, 0, 0), abs=6)


def test_rtsp_waits_for_a_key_frame_says_so_and_finds_the_true_rate(caplog, monkeypatch):
    monkeypatch.setattr(live, "SAY_WAIT_EVERY_S", 0.5)
    with (
        rtsp_camera(10, frames_to_key=35) as server,
        open_camera(f"rtsp://{server.host}") as camera,
    ):
        time.sleep(1.5)
        assert camera.await_fps() == pytest.approx(10, rel=0.3)
    assert "waiting for a key frame" in caplog.text and len(server.connections_s) == 1


@pytest.mark.parametrize(
    ("arrivals_s", "fps"),
    [
        (np.arange(12) / 10, 10),
        (np.arange(36) // 3 / 10 + np.arange(36) % 3 * 1e-3, 30),  # Bursts of three.
        (np.r_[np.arange(50) * 2e-3, 0.1 + np.arange(1, 11) / 10], 10),  # After a backlog.
        (np.arange(40) / 30 + np.random.default_rng(0).uniform(0, 0.02, 40), 30),
    ],
)
def test_the_rate_is_the_cameras_however_its_frames_arrive(arrivals_s, fps):
    assert frame_rate(arrivals_s) == pytest.approx(fps, rel=0.02)
    assert frame_rate(arrivals_s[:3]) is None


@pytest.fixture
def webcam(monkeypatch):
    """Stands in for OpenCV's reader. It notes the thread of each opening."""

    class Webcam:
        threads, opening_s, refusals = [], 0.0, 0

        def __init__(self, index):
            self.threads.append(threading.current_thread())
            self.allowed = len(self.threads) > self.refusals
            time.sleep(self.opening_s)

        def read(self):
            time.sleep(0.02)
            return True, RED

        def isOpened(self):  # noqa: N802
            return self.allowed

        set = release = lambda *arguments: None

    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    return Webcam


def test_a_webcam_that_is_slow_to_open_is_waited_for_but_not_for_ever(webcam, caplog, monkeypatch):
    webcam.opening_s = 0.4
    monkeypatch.setattr(live, "SAY_WAIT_AFTER_S", 0.0)
    with open_camera(0) as camera:
        assert camera.size_px == (64, 48) and "camera 0: waiting for its driver" in caplog.text
    monkeypatch.setattr(live, "START_S", 0.0)
    with pytest.raises(DeviceError, match=r"gave no frame in \d+ s of waiting for its driver"):
        open_camera(0).__enter__()


def test_on_macos_the_main_thread_opens_a_webcam_until_it_is_allowed(webcam, caplog, monkeypatch):
    webcam.refusals = 2
    monkeypatch.setattr(capture, "sys", SimpleNamespace(platform="darwin"))
    with open_camera(0):
        assert webcam.threads == [threading.current_thread()] * 3 and "allow its" in caplog.text
    webcam.refusals = 100
    with pytest.raises(DeviceError, match="System Settings"):
        open_camera(0, permission_s=0).__enter__()


def test_an_at_sign_in_a_query_is_not_a_login():
    assert split_login("http://cam?p=a@b") == ("http://cam?p=a@b", None)
    assert split_login("http://me:pw@cam/v?p=a@b") == ("http://cam/v?p=a@b", ("me", "pw"))


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:hunter2@cam:554/live", "rtsp://***@cam:554/live"),
        ("rtsp://me:hun@ter/2#@cam/live", "rtsp://***@cam/live"),
        ("me:hunter2@cam/live", "***@cam/live"),
        ("http://cam/video?user=me&pwd=hunter2&x=1", "http://cam/video?***"),
        ("http://cam/video?u=admin&p=Hunter22", "http://cam/video?***"),
        ("http://me:x@cam/video?pwd=Hun&ter22", "http://***@cam/video?***"),
        ("http://cam/video?Password=hun@ter2", "http://***"),
        ("rtsp://cam/user=me_password=hunter2_channel=1", "rtsp://cam/user=***"),
        ("http://cam:8080/video", "http://cam:8080/video"),
    ],
)
def test_passwords_are_hidden(address, shown):
    assert without_password(address) == shown


@pytest.mark.parametrize(
    "form",
    [
        "rtsp://me:hunter2@{}/a",
        "http://me:hunter2@{}/a",
        "http://{}/a b?pwd=hunter2",
        "x://me:hunter2@{}",
    ],
)
def test_a_failure_to_connect_shows_no_password_even_in_a_library_warning(form, capfd):
    with socket.socket() as deaf:  # Bound and not listening, so it refuses at once.
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(DeviceError, match=r"camera .*127\.0\.0\.1") as fault:
            open_camera(form.format("{}:{}".format(*deaf.getsockname()))).__enter__()
    assert "hunter2" not in str(fault.value) + "".join(capfd.readouterr())


def test_a_recording_is_read_as_rgb_and_ends_the_run(tmp_path):
    path = tmp_path / "red.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
    for _ in range(30):
        writer.write(RED[..., ::-1].copy())
    writer.release()
    path = path.rename(
        tmp_path / os.fsdecode(b"caf\xe9.avi" if sys.platform == "linux" else b"a.avi")
    )
    with open_camera(str(path)) as camera:
        frames = list(iter(camera.read, None))
    assert 1 + len(frames) + camera.dropped_frames == 30
    assert all(frame.image[0, 0] == pytest.approx((255, 0, 0), abs=4) for frame in frames)


def test_a_marker_is_boxed_to_a_fraction_of_a_pixel():
    image = np.full((240, 320, 3), 128, np.uint8)
    detector = make_detector("marker")
    assert len(detector.detect(image)) == 0
    image[50:130, 100:180] = marker_picture(10, number=49)[..., None]
    found = detector.detect(cv2.GaussianBlur(image, (0, 0), 0.8))
    assert found.labels == ("marker",)
    assert found.boxes_px[0] == pytest.approx((110, 60, 170, 120), abs=0.3)


def test_the_marker_in_the_docs_is_one():
    image = read_image(Path(__file__).parents[2] / "docs" / "marker.png")
    assert len(make_detector("marker").detect(image)) == 1
