"""NIfTI volumes as nibabel writes and reads them."""

import json

import nibabel as nib
import numpy as np
import pytest
from harness import tidemark
from lab import SEGMENTER, complaint, frozen, report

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
