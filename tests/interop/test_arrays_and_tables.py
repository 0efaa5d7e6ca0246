"""Arrays as NumPy writes them, and tables as pandas does."""

import csv

import numpy as np
import pandas as pd
import pytest
from harness import tidemark
from lab import CLASSIFIER, SEGMENTER, frozen, report

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 256, (12, 3, 9, 10), dtype=np.uint8)
LABELS = np.arange(12) % 3


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (PIXELS, PIXELS / 255),
        (PIXELS.transpose(0, 2, 3, 1), PIXELS / 255),
        (PIXELS[:, 0], PIXELS[:, :1] / 255),
        (PIXELS.astype("u2") * 257, PIXELS / 255),
        (np.asfortranarray(PIXELS.astype(">f8")), PIXELS),
        (PIXELS.transpose(0, 2, 3, 1).astype("f4"), PIXELS),
        (PIXELS.astype("f2"), PIXELS),
        (PIXELS[:, 0].astype("f4"), PIXELS[:, 0]),  # [N, C, L]
    ],
)
def test_types_orders_and_channel_axes(stored, expected, lab, tmp_path):
    np.save(tmp_path / "a.npy", stored)
    assert lab.inputs(tmp_path / "a.npy") == pytest.approx(expected)


def test_a_stated_shape_or_setting_decides_the_channel_axis(lab, tmp_path):
    grey = PIXELS[:, 0].astype("f4")
    np.save(tmp_path / "a.npy", grey)
    assert np.array_equal(lab.inputs(tmp_path / "a.npy", [1, 9, 10]), grey[:, None])
    assert np.array_equal(lab.inputs(tmp_path / "a.npy", channels="last"), grey.swapaxes(1, 2))


@pytest.mark.parametrize(
    "names",
    [
        ["x_train", "y_train", "x_test", "y_test"],
        ["X_train", "y_train", "X_val", "y_val"],
        ["train_images", "train_labels", "val_images", "val_labels"],
    ],
)
@pytest.mark.parametrize("form", ["savez", "savez_compressed", "files"])
def test_key_names(names, form, lab, tmp_path):
    last = PIXELS.transpose(0, 2, 3, 1)
    labels = LABELS[:, None].astype("u1")
    arrays = dict(zip(names, [last[:9], labels[:9], last[9:], labels[9:]], strict=True))
    data = tmp_path if form == "files" else tmp_path / "a.npz"
    if form == "files":
        for name, array in arrays.items():
            np.save(data / name, array)
    else:
        getattr(np, form)(data, **arrays)
    run, result = lab.train(lab.model(CLASSIFIER, validation=0), data, "--epochs", 1)
    scored, absent = ("test", "validation") if "test" in names[2] else ("validation", "test")
    assert result[scored]["samples"] == 3
    assert result[absent] is None
    assert frozen(run)["normalization"]["mean"] == pytest.approx(PIXELS[:9].mean((0, 2, 3)) / 255)
    assert frozen(run)["normalization"]["std"] == pytest.approx(PIXELS[:9].std((0, 2, 3)) / 255)


def test_an_npy_finds_its_masks_and_they_show_that_it_has_no_channels(lab, tmp_path):
    np.save(tmp_path / "cell_images.npy", PIXELS[:, 0].astype("f4"))
    np.save(tmp_path / "cell_masks.npy", PIXELS[:, 0] > 99)
    plan = report("plan", lab.model(SEGMENTER), "--data", tmp_path / "cell_images.npy")
    assert plan["nodes"][-1]["shape"] == [2, 9, 10]


@pytest.mark.parametrize("extra_labels", [0, 1])
def test_cifar_batches(extra_labels, lab, tmp_path):
    pixels = RANDOM.integers(0, 256, (12, 3072), dtype=np.uint8)
    records = np.column_stack([*[LABELS + 5] * extra_labels, LABELS, pixels]).astype("u1")
    for name, part in zip(
        ["data_batch_1", "data_batch_2", "test_batch"], np.split(records, 3), strict=True
    ):
        part.tofile(tmp_path / f"{name}.bin")
    (tmp_path / "batches.meta.txt").write_text("airplane\nautomobile\nbird\n\n")
    assert lab.inputs(tmp_path) == pytest.approx(pixels.reshape(12, 3, 32, 32) / 255)
    run, _ = lab.train(lab.model(CLASSIFIER, validation=0), tmp_path, "--steps", 1)
    result = report("eval", run, "--split", "training")
    assert result["classes"] == ["airplane", "automobile", "bird"]
    assert np.sum(result["confusion"], 1).tolist() == [3, 3, 2]


def houses():
    frame = pd.DataFrame(
        {
            "area": RANDOM.uniform(30, 2000, 40).round(2),
            "price": 0.0,
            "place": RANDOM.choice(['the "old" town', "hill; top", "sea, side"], 40),
            "garden": RANDOM.random(40) > 0.5,
        }
    )
    frame["price"] = frame["area"] / 1000 + (frame["place"] == "hill; top")
    frame.loc[3, "area"] = np.nan
    return frame


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"index": False, "na_rep": "NA"},
        {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"sep": "\t", "encoding": "utf-16"},
        {"decimal": ",", "quoting": csv.QUOTE_ALL},
    ],
)
def test_a_table_reads_as_pandas_has_it(options, lab, tmp_path):
    frame = houses()
    frame.to_csv(tmp_path / "a.csv", **options)
    features = frame.drop(columns="price").fillna({"area": frame["area"].mean()})
    expected = pd.get_dummies(features, columns=["place", "garden"]).to_numpy(float)
    assert lab.inputs(tmp_path / "a.csv", target="price", validation=0) == pytest.approx(expected)


def test_a_run_remembers_its_columns(lab, tmp_path):
    frame = houses()
    frame.to_csv(tmp_path / "a.csv", index=False)
    model = lab.model(CLASSIFIER, "mse", validation=0)
    run, _ = lab.train(model, tmp_path / "a.csv", "--target", "price")
    values = lab.outputs(run, tmp_path / "a.csv")[:, 0]
    assert report("eval", run)["mae"] == pytest.approx(np.abs(values - frame["price"]).mean())

    # Other columns, in another order, with few of the categories and a missing number.
    frame.loc[2:3, ["garden", "place", "area"]].to_csv(tmp_path / "new.csv", sep=";")
    tidemark("predict", run, "--data", tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["value"].to_numpy() == pytest.approx(values[2:4], 1e-5)
