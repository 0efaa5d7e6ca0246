"""NIfTI volumes as nibabel writes and reads them."""

import json

import nibabel as nib
import numpy as np
import pytest
import torch
from harness import tidemark
from lab import SEGMENTER, complaint, frozen, report, run_tidemark

RANDOM = np.random.default_rng(0)
AFFINE = np.array([[0, -2, 0, 10], [1.5, 0, 0, -4], [0, 0, 3, 7], [0, 0, 0, 1]])
SIZES = [(13, 9, 17), (8, 8, 8), (20, 11, 5), (9, 14, 10)]


def save(values, file, kind=nib.Nifti1Image, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    nib.save(kind(values, AFFINE, **options), file)
    return file


@pytest.mark.parametrize("dtype", ["u1", "i2", ">i2", "f4", ">f8"])
@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
@pytest.mark.parametrize("ending", ["nii", "nii.gz"])
def test_values_come_through_the_tiles_as_they_are(dtype, kind, ending, lab, tmp_path):
    header = kind.header_class(endianness=">" if dtype[0] == ">" else "<")
    header.set_data_dtype(dtype)  # integers get a slope and an intercept
    header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"some remark"))
    values = RANDOM.normal(100, 50, (13, 5, 17, 2))
    file = save(values, tmp_path / f"a.{ending}", kind, header=header)
    expected = nib.load(file).get_fdata().T
    assert lab.inputs(file, [2, 8, 8, 8])[0] == pytest.approx(expected, rel=1e-5, abs=1e-4)


def write_task(folder, style):
    truths = [RANDOM.integers(0, 3, size).astype("u1") for size in SIZES]
    for index, truth in enumerate(truths):
        channels = [
            truth * 300.0 + RANDOM.normal(0, 5, truth.shape),
            RANDOM.normal(size=truth.shape),
        ]
        save(truth.astype("f4"), folder / f"labelsTr/case_{index}.nii.gz")
        if style == "Decathlon":
            save(np.stack(channels, -1), folder / f"imagesTr/case_{index}.nii.gz")
        else:
            for number, channel in enumerate(channels):
                save(channel, folder / f"imagesTr/case_{index}_{number:04}.nii.gz")
    (folder / "imagesTr/._case_0.nii.gz").write_bytes(b"\0\5\26\7")
    names = list(enumerate(["background", "liver", "tumour"]))
    labels = dict(names) if style == "Decathlon" else {name: number for number, name in names}
    (folder / "dataset.json").write_text(json.dumps({"labels": labels}))
    return truths


@pytest.mark.parametrize("style", ["Decathlon", "nnU-Net"])
def test_a_task_from_patches_to_whole_masks(style, lab, tmp_path):
    truths = write_task(tmp_path / "task", style)
    training = {"epochs": 40}
    model = lab.model(SEGMENTER, "dice_cross_entropy", [2, 8, 8, 8], training, validation=0.25)
    run, result = lab.train(model, tmp_path / "task")
    assert frozen(run)["classes"] == ["background", "liver", "tumour"]
    assert result["validation"]["dice_by_class"] == [1, 1, 1]

    images = tmp_path / "task/imagesTr"
    tidemark("predict", run, "--data", images, "--out", tmp_path / "out", "--budget", "80KiB")
    for file, truth in zip(sorted((tmp_path / "out").iterdir()), truths, strict=True):
        mask = nib.load(file)
        assert np.array_equal(mask.dataobj, truth)
        assert mask.affine == pytest.approx(AFFINE)
    assert "give a folder" in complaint("predict", run, "--data", images, "--out", run / "a.npy")


def test_dice_and_confusion_are_of_whole_volumes(lab, tmp_path):
    truths = write_task(tmp_path / "task", "Decathlon")
    blurring = [{"id": "logits", "type": "conv", "channels": 3, "kernel": 3, "padding": "same"}]
    model = lab.model(blurring, shape=[2, 8, 8, 8], validation=0)
    run, _ = lab.train(model, tmp_path / "task", "--steps", 2)
    confusion = np.zeros((3, 3), int)
    for index, truth in enumerate(truths):
        logits = lab.outputs(run, tmp_path / f"task/imagesTr/case_{index}.nii.gz")[0]
        np.add.at(confusion, (truth.T, logits.argmax(0)), 1)
    dice = 2 * confusion.diagonal() / (confusion.sum(0) + confusion.sum(1))
    result = report("eval", run)
    assert 0 < dice.min() < dice.max() < 1
    assert result["confusion"] == confusion.tolist()
    assert result["dice_by_class"] == pytest.approx(dice)
    assert result["dice"] == pytest.approx(dice[1:].mean())


def test_bad_volumes_are_named(lab, tmp_path):
    write_task(tmp_path / "task", "Decathlon")
    cut = tmp_path / "task/imagesTr/case_0.nii.gz"
    cut.write_bytes(cut.read_bytes()[:-500])
    save(np.full((*SIZES[1], 2), np.nan), tmp_path / "task/imagesTr/case_1.nii.gz")
    save(np.full(SIZES[2], 0.5), tmp_path / "task/labelsTr/case_2.nii.gz")
    message = complaint("plan", lab.model(SEGMENTER), "--data", tmp_path / "task")
    assert "case_0.nii.gz: is damaged" in message
    assert "case_1.nii.gz: its input holds nan" in message
    assert "labelsTr/case_2.nii.gz: holds 0.5" in message


def turned(image, letters):
    orientations = nib.orientations
    own, wanted = orientations.io_orientation(image.affine), orientations.axcodes2ornt(letters)
    return image.as_reoriented(orientations.ornt_transform(own, wanted))


def write(image, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    nib.save(image, file)
    return file


@pytest.mark.parametrize("stored", ["RAS", "LPS", "SLA", "PIR"])
@pytest.mark.parametrize("wanted", ["RAS", "ILP"])
def test_orientations_are_nibabels(stored, wanted, lab, tmp_path):
    tilt = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.3, 0.2, -0.1))
    image = turned(nib.Nifti1Image(RANDOM.random((6, 6, 6), "f4"), tilt @ AFFINE), stored)
    file = write(image, tmp_path / "a.nii")
    flat = lab.model(
        [{"id": "flat", "type": "flatten"}],
        "mse",
        normalize="none",
        fit="resize",
        orientation=wanted,
    )
    assert np.array_equal(lab.outputs(flat, file)[0], turned(image, wanted).get_fdata().T.ravel())


@pytest.mark.parametrize(("unit", "scale"), [("mm", 1), ("meter", 1e-3), ("micron", 1e3)])
def test_resampling_is_pytorchs(unit, scale, lab, tmp_path):
    values = RANDOM.random((4, 6, 3), "f4")
    image = nib.Nifti1Image(values, np.diag([2 * scale, 1 * scale, 3 * scale, 1]))
    image.header.set_xyzt_units(unit)
    flat = lab.model(
        [{"id": "flat", "type": "flatten"}],
        "mse",
        [1, 9, 6, 8],
        normalize="none",
        fit="resize",
        spacing=1,
    )
    whole = torch.from_numpy(values.T.copy())[None, None]
    expected = torch.nn.functional.interpolate(whole, (9, 6, 8), mode="trilinear").ravel()
    assert lab.outputs(flat, write(image, tmp_path / "a.nii"))[0] == pytest.approx(
        expected, abs=1e-6
    )
    notes = run_tidemark(
        "predict",
        lab.model([], "mse", spacing=1),
        "--data",
        tmp_path / "a.nii",
        "--out",
        tmp_path / "p.npy",
    ).stderr
    assert "[1, 8, 6, 8]" in notes and "resamples 1 volume" in notes


def blocks():
    """Labels in blocks of 2 x 2 x 2, with a border of background."""
    truth = np.pad(RANDOM.integers(0, 3, (3, 4, 2)), 1).astype("u1")
    return truth.repeat(2, 0).repeat(2, 1).repeat(2, 2)


def halved(image):
    """The same space in voxels of twice the size."""
    return nib.Nifti1Image(
        np.asarray(image.dataobj)[::2, ::2, ::2],
        image.affine @ nib.affines.from_matvec(2 * np.eye(3), [0.5] * 3),
    )


def without_header(image):
    return nib.Nifti1Image(np.asarray(image.dataobj), None)


def qform_alone(image):
    image = turned(image, "LPI")
    image.set_qform(image.affine, 1)
    image.set_sform(None, 0)
    return image


@pytest.mark.parametrize(
    "store",
    [
        lambda image: turned(image, "SLP"),
        lambda image: image.slicer[2:-2, 1:, :-1],
        halved,
        without_header,
        qform_alone,
    ],
)
def test_masks_are_aligned_by_their_headers(store, lab, tmp_path):
    truths = [blocks() for _ in range(3)]
    for index, truth in enumerate(truths):
        save(truth.astype("f4"), tmp_path / f"d/imagesTr/{index}.nii.gz")
        write(store(nib.Nifti1Image(truth, AFFINE)), tmp_path / f"d/labelsTr/{index}.nii.gz")
    run, _ = lab.train(lab.model(SEGMENTER, training={"epochs": 60}, validation=0), tmp_path / "d")
    assert report("eval", run)["confusion"] == np.diag(np.bincount(np.ravel(truths))).tolist()


def test_channel_files_are_aligned_too(lab, tmp_path):
    image = nib.Nifti1Image(RANDOM.random((8, 8, 8), "f4"), AFFINE)
    write(image, tmp_path / "imagesTs/a_0000.nii")
    write(turned(image, "IRP"), tmp_path / "imagesTs/a_0001.nii")
    assert np.array_equal(lab.inputs(tmp_path / "imagesTs")[0], [image.get_fdata().T] * 2)


@pytest.mark.parametrize(
    "affine", [nib.affines.from_matvec(AFFINE[:3, :3], [500, 0, 0]), np.eye(4)]
)
def test_a_mask_that_lies_elsewhere_is_refused(affine, lab, tmp_path):
    truth = blocks()
    save(truth.astype("f4"), tmp_path / "d/imagesTr/a.nii")
    write(nib.Nifti1Image(truth, affine), tmp_path / "d/labelsTr/a.nii")
    message = complaint("plan", lab.model(SEGMENTER), "--data", tmp_path / "d")
    assert "labelsTr/a.nii: does not overlap" in message
    tidemark("plan", lab.model(SEGMENTER, alignment="stored"), "--data", tmp_path / "d")


def test_a_scan_is_brought_to_the_runs_grid_and_its_mask_back(lab, tmp_path):
    """Two slabs look alike, and only their side in the run's voxels tells them apart."""
    for index in range(7):
        truth = np.zeros((8, 8, 8), "u1")
        truth[index % 4 + 1], truth[index % 4 + 2] = 1, 2
        save((truth > 0).astype("f4"), tmp_path / f"d/imagesTr/{index}.nii.gz")
        save(truth, tmp_path / f"d/labelsTr/{index}.nii.gz")
    nodes = [{**SEGMENTER[0], "kernel": 3, "padding": "same"}, SEGMENTER[1]]
    run, _ = lab.train(lab.model(nodes, training={"epochs": 60}, validation=0), tmp_path / "d")

    finer = AFFINE @ nib.affines.from_matvec(np.diag([0.5, 1, 1]), [-0.25, 0, 0])
    expected = turned(nib.Nifti1Image(truth.repeat(2, 0), finer), "SPL")
    scan = nib.Nifti1Image(np.float32(expected.get_fdata() > 0), expected.affine)
    scan.set_qform(AFFINE, 1)
    tidemark("predict", run, "--data", write(scan, tmp_path / "a.nii"), "--out", tmp_path / "m.nii")
    mask = nib.load(tmp_path / "m.nii")
    assert np.array_equal(mask.dataobj, expected.dataobj)
    assert mask.get_sform() == pytest.approx(expected.affine)
    assert mask.get_qform() == pytest.approx(AFFINE, abs=1e-5)

    vast = write(
        nib.Nifti1Image(np.float32(truth), np.diag([1e3, 1e3, 1e3, 1])), tmp_path / "b.nii"
    )
    assert "too far to resample" in complaint(
        "predict", run, "--data", vast, "--out", tmp_path / "m.nii"
    )


def test_the_spacing_is_the_median(lab, tmp_path):
    for index, depth in enumerate([1, 2.5, 2.5001, 4, 5]):
        for kind in ("imagesTr", "labelsTr"):
            image = nib.Nifti1Image(blocks(), np.diag([-0.7, 0.8, depth, 1]))
            write(turned(image, "LAS" if index else "SRP"), tmp_path / f"d/{kind}/{index}.nii")
    notes = run_tidemark("plan", lab.model(SEGMENTER), "--data", tmp_path / "d").stderr
    assert "'orientation' LAS, which turns 1 volume" in notes
    assert "0.7 x 0.8 x 2.5001 mm, which resamples 3 volumes" in notes


def test_the_library_prints_nothing(lab, tmp_path):
    content = bytearray(nib.Nifti1Image(blocks(), AFFINE).to_bytes())
    content[70:72] = b"\0\0"
    (tmp_path / "a.nii").write_bytes(content)
    message = complaint(
        "predict", lab.model([], "mse"), "--data", tmp_path / "a.nii", "--out", tmp_path / "p.npy"
    )
    assert "not plain numbers" in message and "**" not in message
