"""Folders as people lay them out: which pictures are samples, of which split, with which target."""

import json
import os
import unicodedata

import numpy as np
import pandas as pd
import pytest
from harness import tidemark
from lab import CLASSIFIER, SEGMENTER, complaint, frozen, report, run_tidemark
from PIL import Image

RANDOM = np.random.default_rng(0)


def save(pixels, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8(pixels)).save(file)


def write_pets(folder, *patterns, names=("cat", "dog")):
    """Six of each class under the first pattern, and two under the others."""
    for place, pattern in enumerate(patterns):
        for number, name in enumerate(names):
            for index in range(2 if place else 6):
                pixels = RANDOM.integers(0, 40, (4, 4)) + 100 * number
                save(pixels, folder / pattern.format(name) / f"{number}{index}.png")


def write_pairs(folder, image, mask, numbers=range(1, 7)):
    """Each image shows its mask, so a wrong pair cannot score 1."""
    for number in numbers:
        truth = RANDOM.integers(0, 2, (2, 2)).repeat(8, 0).repeat(8, 1)
        truth[:8, :8], truth[8:, 8:] = number % 2, 1 - number % 2
        save(truth * 200 + RANDOM.integers(0, 20, truth.shape), folder / image.format(number))
        if mask:
            save(truth * 255, folder / mask.format(number))


def said(lab, nodes, data, **settings):
    done = run_tidemark("plan", lab.model(nodes, **settings), "--data", data)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("training", "other", "split"),
    [
        ("training_set/{}", "test_set/{}", "test"),
        ("train/{}", "dev/{}", "validation"),
        ("train/train/{}", "test/test/{}", "test"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}", "test"),
        ("Training/{}", "Testing/{}", "test"),
        ("archive/pets/train/{}", "archive/pets/valid/{}", "validation"),
        ("{}/train", "{}/val", "validation"),
        ("{}", "test/{}", "test"),
        ("train/{}/images", "val/{}/images", "validation"),
        ("pets_train/photos/{}", "my_test/photos/{}", "test"),
    ],
)
def test_splits_never_become_classes(training, other, split, lab, tmp_path):
    write_pets(tmp_path / "d", training, other)
    run, _ = lab.train(lab.model(CLASSIFIER, validation=0), tmp_path / "d")
    assert frozen(run)["classes"] == ["cat", "dog"]
    assert report("eval", run, "--split", split)["confusion"] == [[2, 0], [0, 2]]


@pytest.mark.parametrize("unlabelled", ["test", "test/test", "test/unknown", "test1", "to_predict"])
def test_pictures_without_labels_are_no_class(unlabelled, lab, tmp_path):
    write_pets(tmp_path / "d", "train/{}", unlabelled)
    run, _ = lab.train(lab.model(CLASSIFIER, validation=0), tmp_path / "d")
    assert frozen(run)["classes"] == ["cat", "dog"]
    tidemark("predict", run, "--data", tmp_path / "d", "--out", tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["name"].str.startswith(unlabelled).sum() == 4


@pytest.mark.parametrize(
    "names",
    [
        ("car", "train"),
        ("freight_train", "test_tube"),
        ("mask", "no_mask"),
        ("invalid", "valid"),
        ("label", "photo"),
    ],
)
@pytest.mark.parametrize("patterns", [["{}"], ["train/{}", "val/{}"]])
def test_a_class_may_have_the_name_of_a_split(names, patterns, lab, tmp_path):
    write_pets(tmp_path / "d", *patterns, names=names)
    run, _ = lab.train(lab.model(CLASSIFIER), tmp_path / "d")
    assert frozen(run)["classes"] == list(names)
    assert report("eval", run)["accuracy"] == 1


def test_two_levels_that_could_be_the_classes(lab, tmp_path):
    write_pets(tmp_path / "d", "monday/{}", "friday/{}")
    assert "class_folders" in complaint("plan", lab.model(CLASSIFIER), "--data", tmp_path / "d")
    assert "cat, dog" in said(lab, CLASSIFIER, tmp_path / "d", class_folders="inner")
    assert "friday, monday" in said(lab, CLASSIFIER, tmp_path / "d", class_folders="outer")


@pytest.mark.parametrize(
    ("image", "mask"), [("{}.png", "{}_mask.png"), ("images/{}.png", "masks/{}.png")]
)
def test_masks_in_class_folders_are_no_samples(image, mask, lab, tmp_path):
    for name in ("cat", "dog"):
        write_pairs(tmp_path / "d" / name, image, mask)
    notes = said(lab, CLASSIFIER, tmp_path / "d", validation=0)
    assert "12 samples" in notes and "cat, dog" in notes
    notes = said(lab, SEGMENTER, tmp_path / "d", validation=0)
    assert "12 samples" in notes and "0, 255" in notes


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/img_{}.png", "masks/mask_{}.png"),
        ("images/{}_image.png", "masks/{}_mask.png"),
        ("images/IMG_{}.JPG", "masks/img_{:03}.png"),
        ("images/{}.jpg", "masks/{}.jpg.png"),
        ("images/{}.png", "gt/{}.png"),
        ("JPEGImages/{}.jpg", "SegmentationClass/{}.png"),
        ("images/{}_training.tif", "1st_manual/{}_manual1.gif"),
        ("set/train/{}.png", "set/train_masks/{}_mask.png"),
        ("originals/a{}_sat.png", "Ground Truth/a{}_L.png"),
        ("images/{}.png", "annotations/trimaps/{}.png"),
        ("{}.png", "{}_mask.png"),
        ("p{}/scan.png", "p{}/seg.png"),
        ("case_{}/imaging.png", "case_{}/segmentation.png"),
    ],
)
def test_masks_find_their_pictures(image, mask, lab, tmp_path):
    write_pairs(tmp_path / "d", image, mask)
    run, _ = lab.train(lab.model(SEGMENTER, training={"epochs": 30}, validation=0), tmp_path / "d")
    result = report("eval", run)
    assert (result["samples"], result["dice"]) == (6, 1)
    assert len(lab.outputs(run, tmp_path / "d")) == 6


def test_a_file_with_no_partner_or_with_two_is_named(lab, tmp_path):
    write_pairs(tmp_path / "d", "images/img_{}.png", "masks/mask_{}.png")
    save(np.zeros((16, 16)), tmp_path / "d/masks/mask_9.png")
    assert "without an image: masks/mask_9.png" in said(lab, SEGMENTER, tmp_path / "d")
    save(np.zeros((16, 16)), tmp_path / "d/masks/img_2.png")
    save(np.zeros((16, 16)), tmp_path / "d/images/img_8.png")
    message = complaint("plan", lab.model(SEGMENTER), "--data", tmp_path / "d")
    assert "img_2.png: has two masks, masks/img_2.png and masks/mask_2.png" in message
    assert "img_8.png: has no mask" in message


def test_pascal_voc_has_lists_and_few_masks(lab, tmp_path):
    voc = tmp_path / "VOCdevkit/VOC2012"
    write_pairs(voc, "JPEGImages/{}.jpg", "SegmentationClass/{}.png")
    write_pairs(voc, "JPEGImages/{}.jpg", None, range(7, 20))
    save(np.ones((16, 16)), voc / "SegmentationObject/1.png")
    (voc / "ImageSets/Segmentation").mkdir(parents=True)
    (voc / "ImageSets/Segmentation/train.txt").write_text("1\r\n2\r\n3\r\n4\r\n")
    (voc / "ImageSets/Segmentation/val.txt").write_text("5\n6\n")
    notes = said(lab, SEGMENTER, tmp_path / "VOCdevkit")
    assert "6 samples (4 training, 2 validation)" in notes
    assert "without a mask: VOC2012/JPEGImages/10.jpg" in notes


def test_channel_files_go_by_the_runs_record(lab, tmp_path):
    channels = RANDOM.integers(0, 2, (6, 2, 8, 8))
    for index, pair in enumerate(channels):
        for number, channel in enumerate(pair):
            save(channel * 200, tmp_path / f"d/imagesTr/s{index}_{number:04}.png")
        save(pair[0] ^ pair[1], tmp_path / f"d/labelsTr/s{index}.png")
    (tmp_path / "d/dataset.json").write_text(json.dumps({"labels": {"same": 0, "differs": 1}}))
    run, _ = lab.train(lab.model(SEGMENTER, training={"epochs": 80}, validation=0), tmp_path / "d")
    new = (tmp_path / "d/imagesTr").rename(tmp_path / "new")
    assert np.array_equal(lab.outputs(run, new).argmax(1), channels[:, 0] ^ channels[:, 1])
    assert np.allclose(
        lab.outputs(run, new / "s3_0000.png")[0], lab.outputs(run, new)[3], atol=1e-4
    )
    (new / "s2_0001.png").unlink()
    message = complaint("predict", run, "--data", new, "--out", tmp_path / "p.npy")
    assert "s2_0000.png: has 1 file for its channels" in message


def test_numbered_frames_are_no_channels(lab, tmp_path):
    write_pairs(tmp_path / "d", "images/clip_{:04}.png", "masks/clip_{:04}.png", range(6))
    run, _ = lab.train(lab.model(SEGMENTER), tmp_path / "d")
    assert len(lab.outputs(run, tmp_path / "d/images")) == 6


def test_spellings_of_one_class(lab, tmp_path):
    write_pets(tmp_path / "d", "train/{}", names=("café", "sea lion"))
    write_pets(
        tmp_path / "d", "x", "val/{}", names=(unicodedata.normalize("NFD", "café"), "Sea  Lion")
    )
    assert "'sea lion' and 'Sea  Lion'" in said(lab, CLASSIFIER, tmp_path / "d")
    run, result = lab.train(lab.model(CLASSIFIER), tmp_path / "d")
    assert frozen(run)["classes"] == ["café", "sea lion"]
    assert result["validation"]["accuracy"] == 1
    assert report("eval", run, "--data", tmp_path / "d/val")["accuracy"] == 1


def test_a_class_folder_that_is_not_utf_8(lab, tmp_path):
    write_pets(tmp_path / "d", "{}", names=("cat", os.fsdecode(b"caf\xe9")))
    assert "caf%E9 is not UTF-8" in complaint(
        "plan", lab.model(CLASSIFIER), "--data", tmp_path / "d"
    )


def test_stated_classes_give_the_order(lab, tmp_path):
    write_pets(tmp_path / "d", "{}")
    run, _ = lab.train(lab.model(CLASSIFIER, classes=["dog", "cat"]), tmp_path / "d")
    assert lab.outputs(run, tmp_path / "d/cat").argmax(1).tolist() == [1] * 6
    model = lab.model(CLASSIFIER, classes=["dog", "cow"])
    assert "unknown class 'cat'" in complaint("plan", model, "--data", tmp_path / "d")


def write_labels(file, labels):
    np.savez(file, x=np.float32(labels)[:, None] + RANDOM.random((len(labels), 1), "f4"), y=labels)
    return file


def test_numbers_meet_names_with_a_notice(lab, tmp_path):
    data = write_labels(tmp_path / "d.npz", [0, 1] * 10)
    run, _ = lab.train(lab.model(CLASSIFIER, classes=["no", "yes"]), data)
    other = write_labels(tmp_path / "e.npz", [0, 1] * 10)
    assert "0 as no, 1 as yes" in run_tidemark("eval", run, "--data", other).stderr
    more = write_labels(tmp_path / "f.npz", [0, 1, 2] * 10)
    assert "class" in complaint("eval", run, "--data", more)


def test_one_class_is_refused_only_for_training(lab, tmp_path):
    ones = write_labels(tmp_path / "ones.npz", [1] * 10)
    assert "only one class, '1'" in complaint("plan", lab.model(CLASSIFIER), "--data", ones)
    write_pets(tmp_path / "d", "{}", names=["cat"])
    assert "only one class" in complaint("plan", lab.model(CLASSIFIER), "--data", tmp_path / "d")
    run, _ = lab.train(lab.model(CLASSIFIER), write_labels(tmp_path / "d.npz", [0, 1] * 10))
    assert np.sum(report("eval", run, "--data", ones)["confusion"], 1)[0] == 0


@pytest.mark.parametrize(
    ("labels", "settings", "classes"),
    [
        ([-1, 1], {}, ["-1", "1"]),
        ([-1, 0, 1], {}, ["0", "1"]),
        ([-100, 0, 1, 2], {}, ["0", "1", "2"]),
        ([-1, 0, 1], {"ignore_labels": []}, ["-1", "0", "1"]),
    ],
)
def test_negative_labels(labels, settings, classes, lab, tmp_path):
    notes = said(lab, CLASSIFIER, write_labels(tmp_path / "d.npz", labels * 10), **settings)
    assert f"Classes: {', '.join(classes)}." in notes
    assert ("'ignore_labels'" in notes) == (len(classes) < len(labels))
