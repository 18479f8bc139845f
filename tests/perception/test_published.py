"""Other projects' detectors, from their ONNX files and from a hub on loopback."""

import hashlib
import http.server
import json
import os
import subprocess
import sys
import threading

import cv2
import numpy as np
import onnx
import PIL.Image
import pytest
from onnx import helper, numpy_helper

from control.errors import InputError
from perception.datasets.formats import open_dataset
from perception.datasets.scoring import SCORING_CONFIDENCE, score_detector
from perception.detectors import make_detector

WIDE = np.zeros((360, 640, 3), np.uint8)
COMMIT = "a" * 40


def model(outputs, inputs, metadata=None):
    """It gives the same outputs for any input."""
    nodes = [
        helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.float32([value])))
        for name, value in outputs.items()
    ]
    kinds = {3: onnx.TensorProto.INT64, 4: onnx.TensorProto.FLOAT}
    graph = helper.make_graph(
        nodes,
        "constant",
        [helper.make_tensor_value_info(name, kinds[len(at)], at) for name, at in inputs.items()],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
    )
    whole = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    helper.set_model_props(whole, metadata or {})
    return whole.SerializeToString()


def opened(tmp_path, output, metadata=None, side_px=640):
    path = tmp_path / "a.onnx"
    path.write_bytes(model({"output": output}, {"images": (1, 3, side_px, side_px)}, metadata))
    return make_detector(str(path))


def yolox_rows(classes, box):
    """At 64 px there are 64 + 16 + 4 cells, and the 70th is at (1, 1) of stride 16."""
    rows = np.zeros((84, 5 + classes))
    rows[69, :5], rows[69, -1] = [*box, 0.9], 0.5
    return rows


DETR_FILES = {
    "onnx/model.onnx": model(
        {"logits": [[0, 3, 0], [0, 0, 9]], "pred_boxes": [[0.5, 0.25, 0.25, 0.125]] * 2},
        {"pixel_values": ("batch", 3, "height", "width"), "pixel_mask": ("batch", 64, 64)},
    ),
    "onnx/model_quantized.onnx": b"",
    "config.json": json.dumps({"model_type": "detr", "id2label": {0: "cat", 1: "dog"}}).encode(),
    "preprocessor_config.json": json.dumps({
        "size": {"max_height": 64, "max_width": 64},
        "pad_size": {"height": 64, "width": 64},
    }).encode(),
}  # fmt: skip
YOLOX_FILE = model({"output": yolox_rows(80, [1, 0, 0, 0])}, {"images": (1, 3, 64, 64)})


@pytest.mark.parametrize(
    ("classes", "box", "label"),
    [(80, [1, 0, 0, np.log(0.5)], "toothbrush"), (1, [32, 16, 16, 8], "0")],
)
def test_yolox_is_told_by_its_rows_decoded_or_not(tmp_path, classes, box, label):
    found = opened(tmp_path, yolox_rows(classes, box), side_px=64).detect(WIDE)
    assert found.labels == [label]
    assert found.boxes_px[0] == pytest.approx([240, 120, 400, 200])
    assert found.confidences == pytest.approx([0.45])


def test_yolo_and_rt_detr_are_told_apart_by_their_outputs(tmp_path):
    metadata = {"names": "{0: 'car', 1: 'bus'}", "description": "trained on UA-DETRAC/data.yaml"}
    raw = np.zeros((6, 8400))
    raw[:, 0] = 320, 320, 100, 50, 0.9, 0
    assert opened(tmp_path, raw, metadata).detect(WIDE).labels == ["car"]
    metadata["description"] = "Ultralytics rtdetr-l model"
    for columns, known in ((6, metadata), (84, {})):
        with pytest.raises(InputError, match="it is an RT-DETR"):
            opened(tmp_path, np.random.default_rng(0).random((300, columns)), known)


def test_yolox_nano_scores_as_stated(real_data):
    detector = make_detector(
        str(real_data / "models/yolox_nano.onnx"), confidence=SCORING_CONFIDENCE
    )
    samples = open_dataset(real_data / "people-photos", "val").samples
    assert score_detector(detector, samples)["map50"] == pytest.approx(0.87, abs=0.01)


def test_yunet_agrees_with_opencv_at_any_size(real_data):
    path = str(real_data / "models/yunet_n_640_640.onnx")
    ours, theirs = (
        make_detector(path, confidence=0.6),
        cv2.FaceDetectorYN.create(path, "", (32, 32), 0.6),
    )
    faces = 0
    for sample in open_dataset(real_data / "people-photos", "val").samples[:20]:
        image = sample.read().image
        theirs.setInputSize(image.shape[1::-1])
        _, rows = theirs.detect(image[..., ::-1].copy())
        rows, found = np.zeros((0, 15)) if rows is None else rows, ours.detect(image)
        boxes_px = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]).clip(
            0, image.shape[1::-1] * 2
        )
        assert found.boxes_px == pytest.approx(boxes_px, abs=0.01)
        assert found.confidences == pytest.approx(rows[:, -1], abs=1e-4)
        faces += list(found.labels).count("face")
    assert faces > 5


class Hub(http.server.BaseHTTPRequestHandler):
    repositories = {  # noqa: RUF012
        "own/detr": DETR_FILES,
        "own/yolox": {"yolox_s.onnx": YOLOX_FILE, "yolox_s_int8.onnx": b""},
        "own/two": {"s.onnx": YOLOX_FILE, "m.onnx": b""},
    }

    def do_HEAD(self):
        self.server.asked.append(self.path)
        parts = self.path.partition("?")[0].removeprefix("/api/models").split("/")
        files = self.repositories.get("/".join(parts[1:3]))
        if files is None:
            body = b""
        elif parts[3] == "tree":
            listing = [{"type": "file", "path": name, "size": 1, "oid": COMMIT} for name in files]
            body = json.dumps(listing).encode()
        else:
            body = files["/".join(parts[5:])]
        self.send_response(404 if files is None else 200)
        self.send_header(
            *("X-Error-Code", "RepoNotFound") if files is None else ("X-Repo-Commit", COMMIT)
        )
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def test_a_hub_model_is_fetched_once_and_runs_without_torch(tmp_path):
    script = """if True:
        import sys, numpy
        from perception.detectors import make_detector
        for name in sys.argv[1:]:
            try:
                found = make_detector(name).detect(numpy.zeros((360, 640, 3), "uint8"))
                print(*found.labels, *found.boxes_px[0].round().astype(int))
            except ValueError as error:
                print(error)
        assert "torch" not in sys.modules
    """
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            **{"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub")},
            **{"HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"},
        }

        def run(*names):
            line = [sys.executable, "-c", script, *names]
            return subprocess.check_output(line, env=os.environ | settings, text=True).splitlines()

        names = "hf:own/detr", "own/yolox", "hf:own/two/s.onnx"
        several, unknown, *first = run("hf:own/two", "hf:own/gone", *names)
        asked = [*server.asked]
        assert run(*names) == first == ["dog 240 120 400 200", *["toothbrush 240 80 400 240"] * 2]
        server.shutdown()
    assert server.asked == asked
    assert not any("int8" in path or "quantized" in path for path in asked)
    assert several.endswith("m.onnx, s.onnx")
    assert "has no model own/gone" in unknown


@pytest.mark.parametrize("command", ["detect a.png", "export"])
def test_the_base_install_is_advised_the_right_extra(pantilt, tmp_path, monkeypatch, command):
    PIL.Image.fromarray(WIDE).save(tmp_path / "a.png")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert 'pip install ".[hf]"' in pantilt(f"{command} --detector hf --out a.onnx")


def test_a_model_that_learned_on_padded_images_gets_them(tmp_path):
    import torch
    import transformers

    torch.manual_seed(0)
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 8], depths=[1, 1], out_features=["stage2"]
    )
    configuration = transformers.DetrConfig(
        **{"backbone_config": backbone, "d_model": 32, "num_queries": 1, "init_std": 0.2},
        **{f"{part}_{key}": 2 for part in ("encoder", "decoder") for key in ("layers", "ffn_dim")},
        id2label={0: "cat"},
    )
    network = transformers.DetrForObjectDetection(configuration).eval()
    processor = transformers.DetrImageProcessorPil(
        size={"max_height": 96, "max_width": 96}, pad_size={"height": 96, "width": 96}
    )
    for part in (network, processor):
        part.save_pretrained(tmp_path)
    image = np.random.default_rng(0).integers(0, 256, (70, 96, 3), np.uint8)
    output = network(**processor(image, return_tensors="pt"))
    (expected,) = processor.post_process_object_detection(output, 0, [(96, 96)])
    found = make_detector(f"hf:{tmp_path}", confidence=0).detect(image)
    box_px = expected["boxes"][0].detach().numpy().clip(0, (96, 70, 96, 70))
    assert found.boxes_px[0] == pytest.approx(box_px, abs=0.01)
    assert found.confidences == pytest.approx(expected["scores"].tolist(), abs=1e-5)
