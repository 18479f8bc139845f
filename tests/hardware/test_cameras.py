"""Real cameras, played by loopback servers and files, and the marker detector."""

import base64
import queue
import random
import socket
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest

from hardware.cameras import LiveCamera, live, open_camera, without_password
from hardware.cameras.mjpeg import JpegSplitter
from hardware.errors import DeviceError
from perception.detectors import make_detector
from perception.detectors.marker import marker_picture
from perception.images import read_image
from scenarios.rigs.mjpeg_server import PART, encode_jpeg

RED = np.full((48, 64, 3), (255, 0, 0), np.uint8)
JPEG = encode_jpeg(RED)


class Feed:
    """Hands the camera's thread one picture at a time, and waits until it has been taken."""

    def __init__(self):
        self.queue = queue.Queue()
        self.queue.put(RED)

    def pictures(self):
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
    with closing(LiveCamera("7", feed.pictures())) as camera:
        yield feed, camera
        feed.queue.put(None)


@contextmanager
def serving(content_type="multipart/x-mixed-replace; boundary=frame", login=None):
    """One frame, after which the stream stays open until the test ends."""
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            wanted = login and f"Basic {base64.b64encode(login).decode()}"
            allowed = self.headers["Authorization"] == wanted
            self.send_response(200 if allowed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", content_type)
            self.end_headers()
            if allowed:
                self.wfile.write(PART % (len(JPEG), JPEG))
                finished.wait(30)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            finished.set()
            server.shutdown()


def test_a_slow_reader_gets_the_newest_frame_and_the_drops_are_counted(fed):
    feed, camera = fed
    for newest in range(5, 60, 6):  # Six frames to a read: 30 a second, read at 5 Hz.
        feed.show(*(np.full_like(RED, number) for number in range(newest - 5, newest + 1)))
        assert camera.read().image[0, 0, 0] == newest
    assert camera.dropped_frames == 50


def test_a_camera_that_falls_silent_or_sends_only_damage_is_named(fed, monkeypatch):
    feed, camera = fed
    monkeypatch.setattr(live, "FROZEN_S", 0.05)
    for pictures in ([], [b"\xff\xd8\xff not a picture \xff\xd9"]):
        feed.show(*pictures)
        with pytest.raises(DeviceError, match="camera 7 gave no frame"):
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
        serving(login=b"me:p@ss/w") as host,
        open_camera(f"http://me:{password}@{host}/v") as camera,
    ):
        assert (camera.name, camera.size_px) == (f"http://***@{host}/v", (64, 48))


def test_a_wrong_password_or_a_web_page_is_explained():
    with serving(login=b"me:right") as host, pytest.raises(DeviceError, match="user and password"):
        open_camera(f"http://me:wrong@{host}/").__enter__()
    with serving("text/html") as host, pytest.raises(DeviceError, match="not a video stream"):
        open_camera(f"http://{host}/").__enter__()


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:hunter2@cam:554/live", "rtsp://***@cam:554/live"),
        ("rtsp://me:hun@ter/2#@cam/live", "rtsp://***@cam/live"),
        ("me:hunter2@cam/live", "***@cam/live"),
        ("http://cam/video?user=me&pwd=hunter2&x=1", "http://cam/video?user=me&pwd=***&x=1"),
        ("http://cam/video?Password=hun@ter2", "http://***"),
        ("rtsp://cam/user=me_password=hunter2_channel=1", "rtsp://cam/user=me_password=***"),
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
