import base64
import os
import re
import struct
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pytest

from control.errors import InputError
from perception.detectors.marker import marker_picture
from perception.footage import Footage

HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAchtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAA"
    "AAAAAAAAADRpbG9jAAAAAERAAAIAAQAAAAAB7AABAAAAAAAAACUAAgAAAAACEQABAAAAAAAAACQAAAA4aWluZgAAAAAA"
    "AgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAABB2lwcnAAAADm"
    "aXBjbwAAAHZodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQAq"
    "QgEBA3AAAAMAkAAAAwAAAwAeoCCBBZbq5Ka5uAhoMCAAAAMDIAAAAwAhYgABAAZEAcFzwIkAAAATY29scm5jbHgAAQAN"
    "AAaAAAAAFGlzcGUAAAAAAAAAQAAAAEAAAAAoY2xhcAAAAEAAAAABAAAAIAAAAAEAAAAAAAAAAv///+AAAAACAAAAEHBp"
    "eGkAAAAAAwgICAAAAAlpcm90AwAAABlpcG1hAAAAAAAAAAEAAQaBAgMFhIYAAAAaaXJlZgAAAAAAAAAOY2RzYwACAAEA"
    "AQAAAFFtZGF0AAAAISgBrxmA70mlv//ihh/5rWv+v7IX//LxJ34ken/W5ENtbwAAAAZFeGlmAABNTQAqAAAACAABARIA"
    "AwAAAAEABgAAAAAAAA=="
)
"""64 x 32 px, red on the left and blue on the right, and to be shown turned right."""


def picture(number):
    image = np.full((96, 128, 3), 255, np.uint8)
    image[8:72, number : number + 64] = marker_picture(8)[..., None]
    return image


def write(path, codec="mpeg4", ticks=range(40), options=None, turn=None, sound_s=0):
    """A marker that moves a pixel a frame. A tick is a twentieth of a second."""
    with av.open(path, "w", container_options=options or {}) as container:
        stream = container.add_stream(codec, 20, width=128, height=96)
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if turn:
            stream.set_display_rotation(**turn)
        sound = container.add_stream("pcm_s16le", 8000, layout="mono") if sound_s else None
        for number, tick in enumerate(ticks):
            frame = av.VideoFrame.from_ndarray(picture(number), "rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, 20)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            silence = np.zeros((1, 8000 * sound_s), np.int16)
            frame = av.AudioFrame.from_ndarray(silence, "s16", "mono")
            frame.sample_rate = 8000
            container.mux(sound.encode(frame))
    return path


def overwrite(path, mark, offset, content):
    whole = bytearray(path.read_bytes())
    at = whole.index(mark) + offset
    whole[at : at + len(content)] = content
    path.write_bytes(whole)
    return path


@pytest.mark.parametrize(
    ("make", "frames"),
    [
        # A cut that copies keeps the frames since the last key frame, and hides them.
        (lambda at: write(at / "a.mp4", ticks=range(-24, 16)), 16),
        (lambda at: write(at / "a.mkv", sound_s=6), 40),
        (lambda at: overwrite(write(at / "a.avi"), b"strh", 40, struct.pack("<I", 400)), 40),
        (lambda at: overwrite(write(at / "a.avi"), b"strh", 40, struct.pack("<I", 4)), 40),
        (lambda at: overwrite(write(at / "a.mkv"), b"\x44\x89\x88", 3, struct.pack(">d", 9e4)), 40),
        (lambda at: write(at / "a.mkv", options={"live": "1"}), 40),
    ],
)
def test_a_header_that_disagrees_with_the_picture_costs_no_frame(tmp_path, caplog, make, frames):
    shots = list(Footage(make(tmp_path)))
    assert [shot.number for shot in shots] == list(range(1, frames + 1))
    assert [shot.time_s for shot in shots] == pytest.approx(np.arange(frames) / 20)
    assert not caplog.text


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.mp4"])
@pytest.mark.parametrize("within_a_frame", [0, 100])
def test_a_truncated_video_gives_its_frames_and_is_then_named(tmp_path, name, within_a_frame):
    options = {"movflags": "faststart"} if name == "a.mp4" else {}
    whole = write(tmp_path / name, "mjpeg", options=options).read_bytes()
    ends = [found.end() for found in re.finditer(b"\xff\xd9", whole)]
    (tmp_path / name).write_bytes(whole[: ends[-4] + within_a_frame])
    shots = []
    with pytest.raises(InputError, match=f"{name} is cut short: it ends after frame 3[78] of 40"):
        shots.extend(Footage(tmp_path / name))
    assert len(shots) >= 37


def test_a_damaged_frame_is_named_and_the_rest_keep_their_numbers(pantilt, tmp_path, caplog):
    whole = bytearray(write(tmp_path / "a.avi", "mjpeg").read_bytes())
    start = [found.start() for found in re.finditer(b"\xff\xd8", whole)][20]
    end = whole.index(b"\xff\xd9", start)
    whole[start:end] = bytes(end - start)
    (tmp_path / "a.avi").write_bytes(whole)
    assert pantilt("detect a.avi --detector marker --out found.csv") is None
    assert "a.avi gave 39 frames; damage at about frame 21" in caplog.text
    frames, lefts = np.loadtxt("found.csv", delimiter=",", skiprows=1, usecols=(1, 4)).T
    assert frames.tolist() == [*range(1, 21), *range(22, 41)]
    assert lefts == pytest.approx(frames + 7, abs=0.6)

    assert pantilt("track a.avi --detections found.csv --no-video --out out") is None
    frames, lefts = np.loadtxt("out/tracks.txt", delimiter=",", usecols=(0, 2)).T
    assert frames[-1] == 40
    assert lefts[-1] == pytest.approx(47, abs=0.6)


def test_an_uneven_rate_keeps_its_times_through_track(pantilt, tmp_path):
    ticks = [*range(10), *range(10, 50, 4)]
    write(tmp_path / "a.mp4", ticks=ticks)
    assert pantilt("track a.mp4 --detector marker --out out") is None
    for name in ("a.mp4", "out/tracks.webm"):
        times_s = [shot.time_s for shot in Footage(tmp_path / name)]
        assert times_s == pytest.approx(np.divide(ticks, 20))


def test_time_runs_on_where_two_recordings_are_joined(tmp_path):
    (tmp_path / "both.ts").write_bytes(2 * write(tmp_path / "a.ts", "mpeg2video").read_bytes())
    times_s = [shot.time_s for shot in Footage(tmp_path / "both.ts")]
    assert times_s == pytest.approx(np.arange(80) / 20)


@pytest.mark.parametrize(
    ("turn", "shown"),
    [
        ({"degrees": 90}, np.rot90),
        ({"degrees": -90}, lambda image: np.rot90(image, -1)),
        ({"degrees": 180}, lambda image: np.rot90(image, 2)),
        ({"degrees": 0, "hflip": True}, np.fliplr),
    ],
)
def test_a_phones_video_comes_upright(tmp_path, turn, shown):
    (shot,) = Footage(write(tmp_path / "a.mp4", ticks=[0], turn=turn))
    assert np.abs(shot.image.astype(int) - shown(picture(0))).mean() < 3


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_read_and_written(pantilt, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    write(tmp_path / "a.mp4", ticks=range(5)).rename(tmp_path / f"{name}.mp4")
    assert pantilt(f"detect {name}.mp4 --detector marker --out found.csv") is None
    assert len((tmp_path / "found.csv").read_text().splitlines()) == 6
    assert pantilt(f"track {name}.mp4 --detector marker --out {name}") is None
    assert len(list(Footage(tmp_path / name / "tracks.webm"))) == 5


def test_text_is_no_video(tmp_path):
    (tmp_path / "notes.txt").write_text("A line of notes.\n" * 100)
    with pytest.raises(InputError, match="not an image or a video"):
        Footage(tmp_path / "notes.txt")


def test_a_folders_photos_are_read_or_named(tmp_path, caplog):
    (tmp_path / "1.HEIC").write_bytes(HEIC)
    for name in ("2.jfif", "3.heic"):
        PIL.Image.fromarray(picture(0)).save(tmp_path / name, "JPEG")
    for name in ("4.CR2", "2.txt", ".DS_Store"):
        (tmp_path / name).touch()
    heic, *others = (shot.image for shot in Footage(tmp_path))
    assert heic.shape == (64, 32, 3)
    assert heic[[8, 56], 16].argmax(axis=1).tolist() == [0, 2]
    assert [image.shape for image in others] == [(96, 128, 3)] * 2
    assert caplog.text.endswith("is read: 4.CR2\n")


def test_a_sequence_gives_its_frames_and_its_rate(tmp_path):
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nimDir=frames\nframeRate=14\n")
    (tmp_path / "frames").mkdir()
    for name in ("10.png", "9.png"):
        PIL.Image.fromarray(picture(0)).save(tmp_path / "frames" / name)
    footage = Footage(tmp_path)
    assert (footage.fps, [shot.source.stem for shot in footage]) == (14, ["9", "10"])
