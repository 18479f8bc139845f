"""Data sets as labelling tools export them. Each holds one car, in one image of 200 x 100 px."""

import json
import shutil

import PIL.Image
import pytest

from control.errors import InputError
from perception.datasets.formats import open_dataset

BOX = [20, 10, 60, 40]
ROW = "1 0.2 0.25 0.2 0.3"
NAMES = "names:\n  0: bus\n  1: car\n"
PERCENT = {"x": 10, "y": 10, "width": 20, "height": 30, "rotation": 0, "rectanglelabels": ["car"]}
SIZE = {"original_width": 200, "original_height": 100}
UPLOAD = "/data/upload/3/9f3c02ab-my_car.jpg"
CVAT = """<annotations><version>1.1</version><meta><job><labels>
<label><name>bus</name></label><label><name>car</name></label></labels>
</job></meta>{}</annotations>"""
CVAT_BOX = 'xtl="20.00" ytl="10.00" xbr="60.00" ybr="40.00"'


def coco(file_name="a.jpg", categories=({"id": 1, "name": "car"},), more=(), **changes):
    car = {"image_id": 0, "category_id": 1, "bbox": [20, 10, 40, 30]}
    return json.dumps({
        "images": [{"id": 0, "file_name": file_name, "width": 200, "height": 100}],
        "categories": categories,
        "annotations": [car | changes, *more],
    })  # fmt: skip


def voc(corners, more=""):
    sides = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    box = "".join(f"<{side}>{value}</{side}>" for side, value in sides)
    return f"<annotation>{more}<object><name>car</name><bndbox>{box}</bndbox></object></annotation>"


def cvat_image(shapes, more=""):
    return CVAT.format(
        f'<image id="0" name="a.jpg" width="200" height="100" {more}>{shapes}</image>'
    )


def task(value, image=UPLOAD):
    annotation = {"id": 1, "result": [{"id": "x", **SIZE, "value": value}], "was_cancelled": False}
    return {"id": 1, "data": {"image": image}, "annotations": [annotation]}


def ultralytics(row, more=""):
    return {
        "data.yaml": f"{NAMES}path: .\ntrain: train.txt\n{more}",
        "train.txt": "data/images/train/a.png\n",
        "images/train/a.png": None,
        "labels/train/a.txt": row,
    }


EXPORTS = {
    "CVAT Ultralytics": ultralytics(ROW),
    "CVAT Ultralytics track": ultralytics(f"{ROW} 17"),
    "CVAT Ultralytics oriented": ultralytics("1 0.1 0.1 0.3 0.1 0.3 0.4 0.1 0.4"),
    "pose of two values": ultralytics(f"{ROW} 0.15 0.2 0.25 0.3", "kpt_shape: [2, 2]"),
    "pose of three values": ultralytics(f"{ROW} 0.15 0.2 1 0.25 0.3 1", "kpt_shape: [2, 3]"),
    "pose of three, unsaid": ultralytics(f"{ROW} 0.15 0.2 2 0 0 0"),
    "CVAT Ultralytics, own subset": {
        "data.yaml": f"{NAMES}path: .\ndefault: default.txt",
        "default.txt": "data/images/default/x/a.png",
        "images/default/x/a.png": None,
        "labels/default/x/a.txt": ROW,
    },
    "CVAT YOLO 1.1": {
        "obj.names": "bus\ncar\n",
        "obj.data": "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\nbackup = backup/",
        "train.txt": "data/obj_train_data/a.PNG\n",
        "obj_train_data/a.PNG": None,
        "obj_train_data/a.txt": ROW,
    },
    "CVAT COCO": {"annotations/instances_default.json": coco(), "images/default/a.jpg": None},
    "CVAT COCO, turned": {
        "annotations/instances_Train.json": coco(bbox=[25, 5, 30, 40], attributes={"rotation": 90}),
        "images/Train/a.jpg": None,
    },
    "CVAT VOC": {
        "labelmap.txt": "background:0,0,0::\ncar:1,2,3::",
        "ImageSets/Main/default.txt": "x/a\n",
        "Annotations/x/a.xml": voc(BOX),
        "JPEGImages/x/a.jpg": None,
    },
    **{
        f"CVAT images, {kind}": {"annotations.xml": cvat_image(shape), "images/a.jpg": None}
        for kind, shape in {
            "box": f'<box label="car" {CVAT_BOX}/>',
            "turned": '<box label="car" xtl="25" ytl="5" xbr="55" ybr="45" rotation="90"/>',
            "polygon": '<polygon label="car" points="20,10;60,10;30,40"/>',
            "ellipse": '<ellipse label="car" cx="40" cy="25" rx="20" ry="15"/>',
            "mask": '<mask label="car" rle="0, 1200" left="20" top="10" width="40" height="30"/>',
        }.items()
    },
    "CVAT project": {
        "annotations.xml": cvat_image(f'<box label="car" {CVAT_BOX}/>', 'subset="Train"').replace(
            "</annotations>", '<image name="b.jpg" subset="Validation"/></annotations>'
        ),
        "images/Train/a.jpg": None,
    },
    "CVAT video": {
        "annotations.xml": CVAT.format(
            f'<track id="0" label="car"><box frame="7" outside="0" {CVAT_BOX}/>'
            f'<box frame="8" outside="1" {CVAT_BOX}/></track>'
        ),
        "images/frame_000007.PNG": None,
    },
    "Label Studio YOLO, with the user's own images": {
        "classes.txt": "bus\ncar\n",
        "notes.json": "{}",
        "labels/0a1b2c3d__9f3c02ab-my%20car.txt": ROW,
        "images/my car.jpg": None,
    },
    "Label Studio COCO": {"result.json": coco("images\\a.jpg", ignore=0), "images/a.jpg": None},
    "Label Studio COCO, with the user's own images": {
        "result.json": coco("../../label-studio/data/media/upload/3/9f3c02ab-my_car.jpg"),
        "images/my car.jpg": None,
    },
    "Label Studio VOC": {
        "Annotations/a.xml": voc(BOX, "<owner><name>Label Studio</name></owner>"),
        "images/a.jpg": None,
    },
    "Label Studio JSON": {"project-3.json": json.dumps([task(PERCENT)]), "my_car.jpg": None},
    "Label Studio JSON, turned and local": {
        "project-3.json": json.dumps([
            task(
                PERCENT | {"x": 30, "width": 15, "height": 40, "rotation": 90},
                "/data/local-files/?d=cars/my%20car.jpg",
            )
        ]),
        "cars/my car.jpg": None,
    },
    "Label Studio JSON-MIN": {
        "project-3.json": json.dumps([{"image": UPLOAD, "id": 1, "label": [PERCENT | SIZE]}]),
        "images/9f3c02ab-my_car.jpg": None,
    },
    "Roboflow Darknet": {
        "README.roboflow.txt": "",
        "train/_darknet.labels": "bus\ncar",
        "train/a_jpg.rf.1.jpg": None,
        "train/a_jpg.rf.1.txt": ROW,
    },
    "Roboflow VOC": {
        "train/a.xml": voc([21, 11, 61, 41], "<source><database>roboflow.com</database></source>"),
        "train/a.jpg": None,
    },
    "Roboflow CreateML": {
        "train/_annotations.createml.json": json.dumps([{
            "image": "a.jpg",
            "annotations": [
                {"label": "car", "coordinates": {"x": 40, "y": 25, "width": 40, "height": 30}}
            ],
        }]),
        "train/a.jpg": None,
    },
    "Roboflow CSV": {
        "train/_annotations.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n\n"
        "a.jpg,200,100,car,20,10,60,40\n",
        "train/a.jpg": None,
    },
    "LabelMe": {
        "a.json": json.dumps({
            "imagePath": "a.jpg",
            "shapes": [{"label": "car", "shape_type": "rectangle", "points": [[60, 40], [20, 10]]}],
        }),
        "a.jpg": None,
    },
    "COCO with text for numbers": {
        "set/a.coco.json": coco(iscrowd="0", image_id="0", category_id="1"),
        "set/a.jpg": None,
    },
    "COCO with only an outline": {
        "set.json": coco(bbox=[], iscrowd="false", segmentation=[[20, 10, 60, 10, 30, 40]]),
        "a.jpg": None,
    },
}  # fmt: skip


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            PIL.Image.new("RGB", (200, 100)).save(folder / name)
        else:
            (folder / name).write_text(text, "utf-8")
    return folder


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_loads_as_it_comes_packed_or_not(tmp_path, caplog, export):
    folder = written(tmp_path / "export", EXPORTS[export])
    archive = tmp_path / shutil.make_archive(str(tmp_path / "export"), "zip", folder)
    for path in (folder, archive):
        labels, (sample,), _ = open_dataset(path, "train")
        objects = sample.read().objects
        assert objects.labels == ["car"]
        assert "car" in labels
        assert objects.boxes_px[0] == pytest.approx(BOX)
    assert not caplog.text


def test_roboflows_name_for_the_project_is_no_class(tmp_path):
    categories = [
        {"id": 0, "name": "my-cars", "supercategory": "none"},
        {"id": 1, "name": "car", "supercategory": "my-cars"},
        {"id": 2, "name": "bus", "supercategory": "my-cars"},
    ]
    files = {"train/_annotations.coco.json": coco(categories=categories), "train/a.jpg": None}
    assert open_dataset(written(tmp_path, files), "train").labels == ["car", "bus"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            ultralytics(f"{ROW} 0.15 0.2 0.25 0.3").items() - {("images/train/a.png", None)},
            "with its images",
        ),
        (ultralytics("1 0.7 0.6 0.1 0.2 0.68 0.55 0.72 0.55 0.7 0.65"), r"kpt_shape: \[3, 2\]"),
        (
            {"classes.txt": "a\nb", "images/a.jpg": None, "labels/b.txt": ROW},
            r"b\.txt has no image",
        ),
        ({"set.json": coco(iscrowd="maybe"), "a.jpg": None}, "iscrowd is 'maybe'"),
        ({"annotations/instances_train.json": coco(), "images/val/a.jpg": None}, "not under"),
        ({"set.json": coco("20240101-a.jpg"), "20240102-a.jpg": None}, "not under"),
        ({"set.json": coco(), "x/a.jpg": None, "y/a.jpg": None}, "could be"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        open_dataset(written(tmp_path, dict(files)), "train")


@pytest.mark.parametrize("export", ["CVAT Ultralytics", "CVAT YOLO 1.1", "Roboflow Darknet"])
def test_a_tasks_one_subset_is_not_passed_off_as_held_out(tmp_path, export):
    with pytest.raises(InputError, match="has no val split, only train"):
        open_dataset(written(tmp_path, EXPORTS[export]), "val")


@pytest.mark.parametrize(
    ("export", "more", "note"),
    [
        ("Roboflow Darknet", {"train/b.txt": ROW}, "label files with no image, such as b.txt: 1"),
        ("Roboflow Darknet", {"train/_darknet.labels": "Car\ncar"}, "both 'Car' and 'car'"),
        ("Label Studio VOC", {"images/b.jpg": None}, "images with no XML file: 1"),
        ("CVAT images, box", {"annotations.xml": cvat_image("<points/>")}, "kind points: 1"),
        ("CVAT COCO", {"annotations/instances_default.json": coco(bbox=[1, 1, 0, 5])}, "no width"),
        (
            "Label Studio JSON",
            {"project-3.json": json.dumps([task(PERCENT), task(PERCENT) | {"annotations": []}])},
            "tasks that nobody has labelled: 1",
        ),
    ],
)
def test_what_is_left_out_is_named(tmp_path, caplog, export, more, note):
    assert len(open_dataset(written(tmp_path, EXPORTS[export] | more), "train").samples) == 1
    assert note in caplog.text


@pytest.mark.parametrize(("crowd_of", "map50"), [(1, 1.0), (2, 0.5)])
def test_a_crowd_excuses_only_its_own_class(pantilt, own_module, tmp_path, crowd_of, map50):
    crowd = {"image_id": 0, "category_id": crowd_of, "bbox": [100, 0, 100, 100], "iscrowd": "1"}
    categories = [{"id": 1, "name": "car"}, {"id": 2, "name": "bus"}]
    written(
        tmp_path / "set", {"set.json": coco(categories=categories, more=[crowd]), "a.jpg": None}
    )
    module = own_module(f"""
        from perception.detections import Detections
        class Own:
            def detect(self, image):
                return Detections([[120, 20, 150, 50], {BOX}], [0.9, 0.8], ["car", "car"])
    """)
    assert pantilt(f"evaluate --data set --detector {module}:Own --out out") is None
    scores = json.loads((tmp_path / "out/summary.json").read_text())["scores"]
    assert scores["map50"] == pytest.approx(map50)
