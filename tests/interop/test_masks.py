"""Masks as they really come, against the classes that they were drawn from."""

import json

import numpy as np
import pytest
from harness import tidemark
from lab import SEGMENTER, complaint, frozen, report, run_tidemark
from PIL import Image

RANDOM = np.random.default_rng(0)
COLOURS = np.uint8([[0, 0, 0], [0, 160, 0], [200, 0, 0]])


def discs(index, classes, scale=1):
    """A disc for each class but the background."""
    y, x = (np.indices((48 * scale, 48 * scale)) + 0.5) / scale
    truth = np.zeros(y.shape, "u1")
    for label in range(1, classes):
        truth[np.hypot(y - 13 - 3 * index, x - 24 * label + 12) < 9.3] = label
    return truth


def write_task(folder, encode, classes, ending="png", **options):
    truths = [discs(index, classes) for index in range(6)]
    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True)
    for index, truth in enumerate(truths):
        Image.fromarray(truth * 100).save(folder / f"images/{index}.png")
        encode(truth, index).save(folder / f"masks/{index}.{ending}", **options)
    return truths


def trained(lab, folder):
    return lab.train(lab.model(SEGMENTER, training={"epochs": 60}, validation=0), folder)[0]


def with_palette(indices, colours):
    mask = Image.fromarray(np.uint8(indices))
    mask.putpalette(np.uint8(colours).ravel().tolist())
    return mask


def shuffled_palette(truth, index):
    order = np.roll([0, 1, 2], index)
    return with_palette(np.argsort(order)[truth], COLOURS[order])


def random_palette(truth, _):
    return with_palette(truth, RANDOM.integers(0, 256, (256, 3)))


def sometimes_a_palette(truth, index):
    return with_palette(truth, COLOURS).convert("RGB" if index % 2 else "P")


def on_nothing(truth, _):
    colours = np.where(truth[..., None] > 0, COLOURS[truth], RANDOM.integers(0, 256, (48, 48, 3)))
    return Image.fromarray(np.uint8(np.dstack([colours, (truth > 0) * 128])))


def in_alpha(truth, _):
    return Image.fromarray(np.dstack([truth * 0] * 3 + [truth * 255]))


@pytest.mark.parametrize(
    ("encode", "classes", "ending"),
    [
        (shuffled_palette, 3, "png"),
        (random_palette, 3, "png"),
        (sometimes_a_palette, 3, "png"),
        (on_nothing, 3, "png"),
        (in_alpha, 2, "png"),
        (lambda truth, _: Image.fromarray(truth > 0), 2, "tif"),
        (lambda truth, _: Image.fromarray(np.int32(truth)), 3, "tif"),
    ],
)
def test_labels_are_read_exactly(encode, classes, ending, lab, tmp_path):
    truths = write_task(tmp_path / "d", encode, classes, ending)
    confusion = report("eval", trained(lab, tmp_path / "d"))["confusion"]
    assert confusion == np.diag(np.bincount(np.ravel(truths))).tolist()


@pytest.mark.parametrize("quality", [50, 75, 95])
@pytest.mark.parametrize("levels", [[0, 255], [[0] * 3, [255] * 3], [0, 128, 255]])
def test_jpeg_masks(levels, quality, lab, tmp_path):
    def encode(truth, _):
        return Image.fromarray(np.uint8(levels)[truth])

    truths = write_task(tmp_path / "d", encode, len(levels), "jpg", quality=quality)
    run = trained(lab, tmp_path / "d")
    assert report("eval", run)["confusion"] == np.diag(np.bincount(np.ravel(truths))).tolist()


def test_jpeg_masks_in_colours(lab, tmp_path):
    write_task(tmp_path / "d", lambda truth, _: Image.fromarray(COLOURS[truth]), 3, "jpg")
    run = trained(lab, tmp_path / "d")
    assert len(frozen(run)["classes"]) == 3
    assert report("eval", run)["dice"] > 0.97


def test_jpeg_masks_of_small_numbers_are_refused(lab, tmp_path):
    write_task(tmp_path / "d", lambda truth, _: Image.fromarray(truth), 3, "jpg")
    assert "JPEG" in complaint("plan", lab.model(SEGMENTER), "--data", tmp_path / "d")


@pytest.mark.parametrize("kernel", [Image.BOX, Image.LANCZOS])
def test_anti_aliased_masks(kernel, lab, tmp_path):
    def encode(_, index):
        return Image.fromarray(discs(index, 2, 4) * 255).resize((48, 48), kernel)

    write_task(tmp_path / "d", encode, 2)
    run = trained(lab, tmp_path / "d")
    assert frozen(run)["classes"] == ["0", "255"]
    bright = sum((np.asarray(encode(None, index)) > 127).sum() for index in range(6))
    assert sum(report("eval", run)["confusion"][1]) == bright


def outlined(truth, index, void=255):
    return Image.fromarray(np.where(truth != np.roll(truth, 1, 1), np.uint8(void), truth))


def plan_notes(lab, folder, **settings):
    return run_tidemark("plan", lab.model(SEGMENTER, **settings), "--data", folder).stderr


def test_a_void_label_is_no_class(lab, tmp_path):
    write_task(tmp_path / "d", outlined, 3)
    notes = plan_notes(lab, tmp_path / "d")
    assert "Classes: 0, 1, 2." in notes and "255 is no class" in notes
    assert "Classes: 0, 1, 2, 255." in plan_notes(lab, tmp_path / "d", ignore_labels=[])

    write_task(tmp_path / "e", lambda truth, index: outlined(truth, index, 3), 3)
    labels = {"background": 0, "left": 1, "right": 2, "ignore": 3}
    (tmp_path / "e/dataset.json").write_text(json.dumps({"labels": labels}))
    assert "Classes: background, left, right." in plan_notes(lab, tmp_path / "e")


def test_a_void_label_is_not_scored(lab, tmp_path):
    truths = write_task(tmp_path / "d", outlined, 3)
    labels = np.ravel([outlined(truth, 0) for truth in truths])
    confusion = report("eval", trained(lab, tmp_path / "d"))["confusion"]
    assert confusion == np.diag(np.bincount(labels)[:3]).tolist()


def test_a_thin_grey_outline_is_a_class(lab, tmp_path):
    write_task(tmp_path / "d", lambda truth, index: outlined(truth * 255, index, 128), 2)
    assert "Classes: 0, 128, 255." in plan_notes(lab, tmp_path / "d")


@pytest.mark.parametrize("odd", [np.uint8(1), np.uint16(65535)])
def test_one_mask_with_another_foreground_is_named(odd, lab, tmp_path):
    write_task(tmp_path / "d", lambda truth, i: Image.fromarray(truth * (255 if i else odd)), 2)
    assert "images/0.png" in complaint("plan", lab.model(SEGMENTER), "--data", tmp_path / "d")


@pytest.mark.parametrize("quality", [75, 100])
def test_masks_that_were_jpegs_once(quality, lab, tmp_path):
    def encode(truth, _):
        Image.fromarray(truth * 255).save(tmp_path / "mask.jpg", quality=quality)
        return Image.open(tmp_path / "mask.jpg")

    write_task(tmp_path / "d", encode, 2)
    assert "Classes: 0, 255." in plan_notes(lab, tmp_path / "d")


def test_predictions_replace_no_true_mask_and_never_become_one(lab, tmp_path):
    for name in ("d", "new"):
        write_task(tmp_path / name, lambda truth, _: Image.fromarray(truth * 255), 2)
    (tmp_path / "d/masks").rename(tmp_path / "d/gt")
    run, _ = lab.train(lab.model(SEGMENTER), tmp_path / "d", "--steps", 1)
    expected = report("eval", run)
    for _ in range(2):
        tidemark("predict", run, "--data", tmp_path / "d/images", "--out", tmp_path / "d/masks")
    assert report("eval", run) == expected

    true = (tmp_path / "new/masks/0.png").read_bytes()
    call = ["predict", run, "--data", tmp_path / "new/images", "--out", tmp_path / "new/masks"]
    assert "is no earlier prediction" in complaint(*call)
    assert (tmp_path / "new/masks/0.png").read_bytes() == true


@pytest.mark.parametrize("levels", [np.uint8([0, 255]), COLOURS])
def test_predicted_masks_look_like_the_users(levels, lab, tmp_path):
    write_task(tmp_path / "d", lambda truth, _: Image.fromarray(levels[truth]), len(levels))
    run = trained(lab, tmp_path / "d")
    tidemark("predict", run, "--data", tmp_path / "d/images", "--out", tmp_path / "out")
    own = Image.open(tmp_path / "d/masks/2.png")
    assert np.array_equal(Image.open(tmp_path / "out/2.png").convert(own.mode), own)
