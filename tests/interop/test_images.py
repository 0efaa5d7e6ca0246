"""Images as Pillow writes them, against what Pillow and PyTorch read back."""

import struct

import numpy as np
import pandas as pd
import pytest
import torch
from harness import tidemark
from lab import CLASSIFIER, SEGMENTER, complaint, frozen, report, run_tidemark
from PIL import Image, ImageOps, ImageSequence
from torchvision import transforms

RANDOM = np.random.default_rng(0)


def picture(height=12, width=20, colour=None):
    pixels = RANDOM.integers(0, 256, (height, width, 3), dtype=np.uint8)
    return Image.fromarray(pixels if colour is None else pixels // 4 + np.uint8(colour))


def save(image, file, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    image.save(file, **options)
    return file


def planes(image):
    return np.asarray(image.convert("RGB")).transpose(2, 0, 1) / 255


@pytest.mark.parametrize(
    ("ending", "mode"),
    [("png", mode) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")]
    + [("jpg", mode) for mode in ("RGB", "L", "CMYK")]
    + [("tif", mode) for mode in ("RGB", "L", "P", "CMYK", "1")]
    + [("bmp", "RGB"), ("bmp", "P"), ("webp", "RGB"), ("webp", "RGBA")],
)
def test_formats_and_colour_models(ending, mode, lab, tmp_path):
    file = save(picture().convert(mode), tmp_path / f"a.{ending}")
    rounding = 1.01 / 255 if mode == "CMYK" else 1e-6
    assert np.abs(lab.inputs(file, [3, 12, 20])[0] - planes(Image.open(file))).max() < rounding


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_sixteen_bits_keep_their_depth(ending, lab, tmp_path):
    levels = RANDOM.integers(0, 65536, (6, 9), dtype=np.uint16)
    file = save(Image.fromarray(levels), tmp_path / f"a.{ending}")
    assert np.abs(lab.inputs(file) - levels[None, None] / 65535).max() < 1e-6


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("ending", ["jpg", "tif", "png", "webp"])
def test_exif_rotation(orientation, ending, lab, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = save(picture(), tmp_path / f"a.{ending}", exif=exif)
    with file.open("rb") as stream:
        upright = planes(ImageOps.exif_transpose(Image.open(stream)))
    assert np.abs(lab.inputs(file)[0] - upright).max() < 1e-6


@pytest.mark.parametrize("size", [(5, 7), (31, 16), (12, 45)])
def test_resizing_is_pytorchs_and_grey_is_pillows(size, lab, tmp_path):
    image = picture()
    file = save(image, tmp_path / "a.png")
    whole = torch.from_numpy(planes(image))[None]
    expected = torch.nn.functional.interpolate(whole, size, mode="bilinear", antialias=True)
    assert np.abs(lab.inputs(file, [3, *size]) - expected.numpy()).max() < 1e-5
    grey = np.asarray(image.convert("L")) / 255
    assert np.abs(lab.inputs(file, [1, 12, 20])[0, 0] - grey).max() < 0.51 / 255


def test_a_large_rotated_photo_is_decoded_small(lab, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    smooth = picture(3, 4).resize((1601, 1203), Image.BICUBIC)
    file = save(smooth, tmp_path / "a.jpg", exif=exif, quality=95)
    expected = ImageOps.exif_transpose(Image.open(file)).resize((24, 32), Image.BILINEAR)
    assert np.abs(lab.inputs(file, [3, 32, 24])[0] - planes(expected)).max() < 0.02


def write_classes(folder, count):
    colours = {"=red": (190, 0, 0), "blue, dark": (0, 0, 190), "grün": (0, 190, 0)}
    for name, colour in colours.items():
        for index in range(count):
            ending = ["png", "JPG", "tiff", "bmp", "webp"][index % 5]
            save(picture(10 + index, 24 - index, colour), folder / name / f"{index}.{ending}")
        (folder / name / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
        (folder / name / "._0.png").write_bytes(b"\0\5\26\7")
        (folder / name / "notes.txt").write_text("not a picture")


def test_class_folders_from_training_to_a_table_of_labels(lab, tmp_path):
    write_classes(tmp_path / "pets/train", 10)
    write_classes(tmp_path / "pets/val", 2)
    write_classes(tmp_path / "pets/test", 3)
    run, result = lab.train(lab.model(CLASSIFIER), tmp_path / "pets")
    assert frozen(run)["classes"] == ["=red", "blue, dark", "grün"]
    assert (result["validation"]["samples"], result["validation"]["accuracy"]) == (6, 1)
    assert report("eval", run)["loss"] == pytest.approx(result["validation"]["loss"])
    assert report("eval", run, "--split", "test")["confusion"] == (3 * np.eye(3)).tolist()

    # A folder with one of the classes keeps that class's number.
    save(picture(colour=(0, 190, 0)), tmp_path / "few/grün/a.png")
    assert report("eval", run, "--data", tmp_path / "few")["confusion"][2] == [0, 0, 1]
    save(picture(), tmp_path / "few/green/a.png")
    assert "unknown class 'green'" in complaint("eval", run, "--data", tmp_path / "few")

    save(picture(colour=(0, 0, 190)), tmp_path / "new/a, b.png")
    save(picture(colour=(190, 0, 0)), tmp_path / "new/no ending", format="PNG")
    tidemark("predict", run, "--data", tmp_path / "new", "--out", tmp_path / "labels.csv")
    table = pd.read_csv(tmp_path / "labels.csv")
    assert table["name"].tolist() == ["a, b.png", "no ending"]
    assert table["label"].tolist() == ["blue, dark", "'=red"]  # not a formula to a spreadsheet
    scores = torch.from_numpy(lab.outputs(run, tmp_path / "new")).softmax(1).numpy()
    assert table.iloc[:, 3:].to_numpy() == pytest.approx(scores, abs=1e-6)
    assert table["score"].to_numpy() == pytest.approx(scores.max(1), abs=1e-6)


def test_unreadable_files_are_named_and_can_be_skipped(lab, tmp_path):
    data = tmp_path / "pets"
    write_classes(data, 5)
    for name in ("0.png", "1.JPG"):
        whole = (data / "grün" / name).read_bytes()
        (data / "grün" / name).write_bytes(whole[:-40])
    (data / "grün/empty.png").touch()
    (data / "grün/gone.png").symlink_to("nowhere")
    model = lab.model(CLASSIFIER, validation=0)
    message = complaint("train", model, "--data", data, "--out", tmp_path / "run")
    for name in ("0.png", "1.JPG", "empty.png", "gone.png"):
        assert f"grün/{name}: " in message
    assert not (tmp_path / "run").exists()
    run, _ = lab.train(model, data, "--skip-unreadable", "--epochs", 1)
    assert report("eval", run)["samples"] == 13


def as_palette(classes):
    mask = Image.fromarray(classes)
    mask.putpalette([0, 0, 0, 128, 0, 0])
    return mask


@pytest.mark.parametrize(
    ("encode", "names"),
    [
        (Image.fromarray, ["0", "1"]),
        (as_palette, ["0", "1"]),
        (lambda classes: Image.fromarray(classes * 255), ["0", "255"]),
        (lambda classes: Image.fromarray(classes > 0), ["0", "255"]),
        (lambda classes: as_palette(classes).convert("RGB"), ["0", "#800000"]),
    ],
)
@pytest.mark.parametrize("fit", ["resize", "patches"])
def test_masks_from_training_to_predicted_files(encode, names, fit, lab, tmp_path):
    truths = []
    for index in range(6):
        coarse = RANDOM.integers(0, 2, (8, 8), dtype=np.uint8)
        truths.append(coarse.repeat(1 + index % 2 * 2, 0).repeat(1 + index % 3 * 2, 1))
        save(Image.fromarray(truths[-1] * 200 + 20), tmp_path / f"d/images/{index}.bmp")
        save(encode(truths[-1]), tmp_path / f"d/masks/{index}_mask.png")
    augment = ["flip_all", "shift", "turn", "intensity"]
    training = {"epochs": 20}
    model = lab.model(SEGMENTER, shape=[1, 8, 8], training=training, fit=fit, augment=augment)
    run, result = lab.train(model, tmp_path / "d")
    assert frozen(run)["classes"] == names
    assert result["validation"]["dice"] == 1
    tidemark("predict", run, "--data", tmp_path / "d/images", "--out", tmp_path / "out")
    for index, truth in enumerate(truths):
        assert np.array_equal(Image.open(tmp_path / f"out/{index}.png"), truth)


def test_a_mask_that_is_missing_or_of_another_size(lab, tmp_path):
    for name in "abc":
        save(picture(), tmp_path / f"d/images/{name}.png")
    save(Image.new("L", (20, 12)), tmp_path / "d/masks/a.png")
    save(Image.new("L", (12, 20)), tmp_path / "d/masks/b.png")
    message = complaint("plan", lab.model(SEGMENTER), "--data", tmp_path / "d")
    assert "images/b.png: has the size [12, 20], but its mask masks/b.png has [20, 12]" in message
    assert "images/c.png: has no mask" in message


def test_an_autoencoder_needs_no_targets(lab, tmp_path):
    for index in range(4):
        save(picture(), tmp_path / f"d/{index}.png")
    assert "has no targets" in complaint("plan", lab.model(SEGMENTER), "--data", tmp_path / "d")
    model = lab.model(SEGMENTER, "mse", training={"epochs": 100}, target="input", validation=0.25)
    run, result = lab.train(model, tmp_path / "d")
    assert result["validation"]["mae"] < 0.03
    errors = np.abs(lab.outputs(run, tmp_path / "d") - lab.inputs(tmp_path / "d"))
    assert report("eval", run, "--split", "all")["mae"] == pytest.approx(errors.mean(), 1e-3)


def test_tiffs_keep_one_scale(lab, tmp_path):
    counts = np.random.default_rng(0).integers(100, 4000, (6, 8, 8))
    for kind in ("u2", "f4"):
        for index, pixels in enumerate(counts):
            (tmp_path / f"{kind}/{index % 2}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels.astype(kind)).save(tmp_path / f"{kind}/{index % 2}/{index}.tif")
    scaled, raw = (lab.train(lab.model(CLASSIFIER), tmp_path / kind)[0] for kind in ("u2", "f4"))
    assert np.array_equal(lab.outputs(raw, tmp_path / "u2"), lab.outputs(raw, tmp_path / "f4"))
    assert "0/0.tif: holds numbers up to" in complaint("eval", scaled, "--data", tmp_path / "f4")


def test_a_harmless_warning_hides_no_damage(lab, tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(64, 64), dtype="u1")
    Image.fromarray(noise).save(tmp_path / "a.jpg")
    whole = (tmp_path / "a.jpg").read_bytes().replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)
    (tmp_path / "a.jpg").write_bytes(whole)
    assert lab.inputs(tmp_path / "a.jpg").shape == (1, 1, 64, 64)
    (tmp_path / "a.jpg").write_bytes(whole[: len(whole) // 2] + b"\xff\xd9")
    call = [
        "predict",
        lab.model([], "mse"),
        "--data",
        tmp_path / "a.jpg",
        "--out",
        tmp_path / "y.npy",
    ]
    assert "is a JPEG that is damaged" in complaint(*call)


def test_what_is_left_out_is_said(lab, tmp_path):
    write_classes(tmp_path / "d/train", 2)
    write_classes(tmp_path / "d/val", 1)
    write_classes(tmp_path / "d/extra", 1)
    said = run_tidemark("plan", lab.model(CLASSIFIER), "--data", tmp_path / "d").stderr
    assert "as no part of the layout: extra." in said
    assert "as not images: train/=red/notes.txt" in said
    assert ".DS_Store" not in said


def on_colour(image, colour):
    return Image.alpha_composite(Image.new("RGBA", image.size, colour), image.convert("RGBA"))


@pytest.mark.parametrize(
    ("ending", "mode"),
    [
        ("png", "RGBA"),
        ("png", "LA"),
        ("png", "P"),
        ("gif", "P"),
        ("webp", "RGBA"),
        ("tif", "RGBA"),
        ("tif", "LA"),
    ],
)
def test_transparency_is_composited(ending, mode, lab, tmp_path):
    image = Image.fromarray(RANDOM.integers(0, 256, (12, 20, 4), dtype=np.uint8))
    if mode == "P":
        file = save(picture().quantize(8), tmp_path / f"a.{ending}", transparency=3)
    else:
        file = save(image.convert(mode), tmp_path / f"a.{ending}")
    expected = planes(on_colour(Image.open(file), "white"))
    assert np.abs(lab.inputs(file, [3, 12, 20])[0] - expected).max() < 0.51 / 255
    alpha = np.asarray(Image.open(file).convert("RGBA"))[..., 3] / 255
    assert np.abs(lab.inputs(file, [4, 12, 20])[0, 3] - alpha).max() < 1e-6


@pytest.mark.parametrize(("inks", "ground"), [([0], 1), ([255], 0), ([0, 255], 0.5)])
def test_a_drawing_gets_a_ground_that_shows_it(inks, ground, lab, tmp_path):
    strokes = RANDOM.integers(0, 2, (6, 6), dtype=np.uint8)
    for ink in inks:
        pixels = np.dstack([np.full_like(strokes, ink)] * 3 + [strokes * 255])
        save(Image.fromarray(pixels), tmp_path / f"d/{ink}.png")
    expected = [np.where(strokes, ink / 255, ground) for ink in inks]
    assert np.array_equal(lab.inputs(tmp_path / "d")[:, 0], expected)


def test_a_run_keeps_its_background(lab, tmp_path):
    for index in range(8):
        strokes = np.uint8(RANDOM.random((6, 6)) < 0.2 + index % 2 / 2) * 255
        save(
            Image.fromarray(np.dstack([strokes * 0, strokes])),
            tmp_path / f"d/{index % 2}/{index}.png",
        )
    run, _ = lab.train(lab.model(CLASSIFIER), tmp_path / "d")
    white = save(Image.fromarray(np.dstack([strokes | 255, strokes])), tmp_path / "white.png")
    assert "'background'" in complaint("predict", run, "--data", white, "--out", tmp_path / "p.npy")


@pytest.mark.parametrize("ending", ["gif", "webp", "png"])
def test_an_animation_loses_no_frames_in_silence(ending, lab, tmp_path):
    file = save(picture(), tmp_path / f"a.{ending}", save_all=True, append_images=[picture()])
    model = lab.model([], "mse")
    assert "2 frames" in complaint("predict", model, "--data", file, "--out", tmp_path / "p.npy")
    assert np.abs(lab.inputs(file, pages="first")[0] - planes(Image.open(file))).max() < 1e-6


def test_damage_within_a_jpeg_is_an_error_but_padding_is_not(lab, tmp_path):
    file = save(picture(64, 64), tmp_path / "a.jpg")
    whole, expected = file.read_bytes(), planes(Image.open(file))
    tables = whole.index(b"\xff\xdb")
    for sound in (
        whole + b"trailer",
        whole[:tables] + b"\0\0" + whole[tables:],
        whole[:-2] + bytes(40) + whole[-2:],
    ):
        file.write_bytes(sound)
        assert np.abs(lab.inputs(file)[0] - expected).max() < 1e-6
    model = lab.model([], "mse")
    for damaged in (whole[:1500] + whole[-2:], whole[:1200] + whole[2000:]):
        file.write_bytes(damaged)
        message = complaint("predict", model, "--data", file, "--out", tmp_path / "p.npy")
        assert "a.jpg: is a JPEG that is damaged" in message


def save_pages(pages, file, **options):
    first, *others = (Image.fromarray(page) for page in pages)
    return save(first, file, save_all=True, append_images=others, **options)


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("i4", 1), ("f4", 1)])
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_a_tiffs_pages_are_a_volume(dtype, white, compression, lab, tmp_path):
    stack = RANDOM.uniform(0, max(white, 200), (5, 12, 20)).astype(dtype)
    thumbnail = stack[0, ::2, ::2].copy()
    file = save_pages([*stack, thumbnail], tmp_path / "a.tif", compression=compression)
    assert lab.inputs(file, [1, 5, 12, 20])[0, 0] == pytest.approx(stack / white, rel=1e-6)
    assert lab.inputs(file, pages="first")[0, 0] == pytest.approx(stack[0] / white, rel=1e-6)


def test_a_hyperstacks_channels_are_no_slices(lab, tmp_path):
    stack = RANDOM.integers(0, 256, (4, 2, 8, 8), dtype=np.uint8)
    description = "ImageJ=1.53\nimages=8\nchannels=2\nslices=4\nhyperstack=true\n"
    file = save_pages(stack.reshape(8, 8, 8), tmp_path / "a.tif", description=description)
    assert lab.inputs(file)[0] == pytest.approx(stack.swapaxes(0, 1) / 255)


@pytest.mark.parametrize("planar", [False, True])
def test_a_tiled_tiff_of_many_channels(planar, lab, tmp_path):
    bands = RANDOM.normal(size=(5, 16, 32)).astype(">f4")
    halves = np.split(bands, 2, axis=2)
    tiles = [half[band] for band in range(5) for half in halves]
    tiles = tiles if planar else [half.transpose(1, 2, 0) for half in halves]
    count, size = len(tiles), tiles[0].nbytes
    tables = 8 + count * size
    fields = {256: 20, 257: 11, 258: 32, 262: 1, 277: 5, 284: 1 + planar, 322: 16, 323: 16}
    fields |= {324: tables, 325: tables + 4 * count, 339: 3}
    content = struct.pack(">2sHI", b"MM", 42, tables + 8 * count)
    content += b"".join(tile.tobytes() for tile in tiles)
    content += struct.pack(f">{2 * count}IH", *range(8, tables, size), *[size] * count, len(fields))
    for tag, value in fields.items():
        content += struct.pack(">HHII", tag, 4, count if tag in (324, 325) else 1, value)
    (tmp_path / "a.tif").write_bytes(content + bytes(4))
    assert np.array_equal(lab.inputs(tmp_path / "a.tif")[0], bands[:, :11, :20])


def test_stacks_from_training_to_predicted_files(lab, tmp_path):
    truths = RANDOM.integers(0, 2, (4, 9, 8, 10), dtype=np.uint8) * 255
    truths[:, 0] = 0
    for index, truth in enumerate(truths):
        save_pages(truth // 2, tmp_path / f"d/images/{index}.tif")
        save_pages(truth, tmp_path / f"d/masks/{index}.tif")
    run, _ = lab.train(lab.model(SEGMENTER, training={"epochs": 30}), tmp_path / "d")
    tidemark("predict", run, "--data", tmp_path / "d/images", "--out", tmp_path / "out")
    pages = ImageSequence.Iterator(Image.open(tmp_path / "out/2.tif"))
    assert np.array_equal([np.asarray(page) for page in pages], truths[2])


@pytest.mark.parametrize("size", [(120, 161), (173, 90), (20, 27)])
@pytest.mark.parametrize("crop", [0.875, 0.95, 1])
@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_cropping_is_torchvisions(size, crop, interpolation, lab, tmp_path):
    image = picture(*size)
    resized = transforms.Resize(int(32 / crop), transforms.InterpolationMode(interpolation))(image)
    expected = planes(transforms.CenterCrop(32)(resized))
    file = save(image, tmp_path / "a.png")
    found = lab.inputs(file, [3, 32, 32], crop=crop, interpolation=interpolation)[0]
    # Pillow rounds to 8 bits after each of its two passes.
    assert np.abs(found - expected).max() < 1.2 / 255


def test_masks_are_not_cropped(lab, tmp_path):
    save(picture(), tmp_path / "d/images/a.png")
    save(picture().convert("1"), tmp_path / "d/masks/a.png")
    assert "'crop'" in complaint("plan", lab.model(SEGMENTER, crop=0.9), "--data", tmp_path / "d")
