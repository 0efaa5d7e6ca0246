"""What eval reports and writes, against scikit-learn, SciPy and MONAI."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import torch
from lab import MLP, SEGMENTER, complaint, report
from monai import metrics as monai
from PIL import Image
from scipy import ndimage, stats
from sklearn import calibration, dummy, metrics

ONE_LOGIT = [MLP[0], MLP[1] | {"features": 1}]


def patients(count=400):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(count, 3)).round(3), columns=["a", "b", "c"])
    risk = frame["a"] + frame["b"] + random.normal(size=count)
    return frame, risk, random


def train_and_score(lab, tmp_path, frame, nodes, loss, *flags, **data):
    model = lab.model(nodes, loss, training={"epochs": 3, "lr": 0.01}, validation=0.4, **data)
    run, _ = lab.train(model, lab.table(frame))
    found = report("eval", run, "--out", tmp_path / "held.csv", *flags)
    held = pd.read_csv(tmp_path / "held.csv")
    assert len(held) == found["samples"]
    return run, found, held, frame.drop(held["row"] - 1)


def check(found, expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5, abs=1e-7)


def check_calibration(found, events, probabilities):
    frequencies, means = calibration.calibration_curve(
        events, probabilities, n_bins=10, strategy="uniform"
    )
    bins = pd.DataFrame(found["calibration"])
    assert bins["frequency"].tolist() == pytest.approx(frequencies)
    assert bins["probability"].tolist() == pytest.approx(means, rel=1e-5)
    check(found, {"ece": np.average(abs(frequencies - means), weights=bins["count"])})


@pytest.mark.parametrize("threshold", [0.5, 0.2])
@pytest.mark.parametrize(
    ("nodes", "loss"), [(MLP, "cross_entropy"), (ONE_LOGIT, "binary_cross_entropy")]
)
def test_two_classes(nodes, loss, threshold, lab, tmp_path):
    frame, risk, _ = patients()
    frame["sick"] = np.where(risk > 1, "yes", "no")
    _, found, held, training = train_and_score(
        lab, tmp_path, frame, nodes, loss, "--threshold", threshold
    )
    assert held["true"].tolist() == frame["sick"][held["row"] - 1].tolist()
    truth, scores = held["true"] == "yes", held["score_yes"]
    said = scores > threshold
    assert (held["label"] == "yes").tolist() == said.tolist()
    assert found["confusion"] == metrics.confusion_matrix(truth, said).tolist()

    def figures(said, scores):
        return {
            "accuracy": metrics.accuracy_score(truth, said),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, said),
            "precision": metrics.precision_score(truth, said, zero_division=0),
            "recall": metrics.recall_score(truth, said),
            "f1": metrics.f1_score(truth, said),
            "roc_auc": metrics.roc_auc_score(truth, scores),
            "average_precision": metrics.average_precision_score(truth, scores),
            "brier": metrics.brier_score_loss(truth, scores),
        }

    check(found, figures(said, scores))
    guess = dummy.DummyClassifier().fit(training, training["sick"] == "yes")
    check(found["baseline"], figures(guess.predict(held), guess.predict_proba(held)[:, 1]))
    check_calibration(found, truth, scores)

    [curve] = found["curves"]
    false, true, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    precision, _, cuts = metrics.precision_recall_curve(truth, scores)
    assert curve["false_positive_rate"] == pytest.approx(false)
    assert curve["recall"] == pytest.approx(true)
    assert curve["precision"] == pytest.approx(precision[::-1])
    best = max(metrics.f1_score(truth, scores >= cut) for cut in cuts)
    assert metrics.f1_score(truth, scores > found["best_threshold"]) == pytest.approx(best)


def test_several_classes_with_tied_scores(lab, tmp_path):
    frame, risk, _ = patients()
    frame = frame.round(0)
    frame["grade"] = pd.cut(risk, [-9, -1, 1.5, 9], labels=["low", "mid", "top"])
    _, found, held, _ = train_and_score(
        lab, tmp_path, frame, MLP, "cross_entropy", repeats="independent"
    )
    truth, said, scores = held["true"], held["label"], held.filter(like="score_").to_numpy()
    assert len(np.unique(scores[:, 0])) < 0.8 * len(held)
    expected = {
        "f1": metrics.f1_score(truth, said, average="macro"),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, said),
        "roc_auc": metrics.roc_auc_score(truth, scores, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(pd.get_dummies(truth), scores),
        "brier": ((pd.get_dummies(truth) - scores) ** 2).sum(axis=1).mean(),
    }
    check(found, expected)
    check_calibration(found, truth == said, scores.max(1))


def test_several_labels_from_several_columns(lab, tmp_path):
    frame, risk, _ = patients()
    frame["fever"], frame["cough"] = (risk > 0.5).astype(int), np.where(risk < 0, "yes", "no")
    _, found, held, _ = train_and_score(
        lab, tmp_path, frame, MLP, "binary_cross_entropy", target=["cough", "fever"]
    )
    truth, scores = held[["true_cough", "true_fever"]], held[["score_cough", "score_fever"]]
    assert truth["true_cough"].tolist() == (risk[held["row"] - 1] < 0).tolist()
    expected = {
        "accuracy": 1 - metrics.hamming_loss(truth, scores > 0.5),
        "f1": metrics.f1_score(truth, scores > 0.5, average="macro"),
        "roc_auc": metrics.roc_auc_score(truth, scores),
        "average_precision": metrics.average_precision_score(truth, scores),
    }
    check(found, expected)


@pytest.mark.parametrize("targets", [["price"], ["price", "year"]])
def test_values(targets, lab, tmp_path):
    frame, risk, random = patients()
    frame["price"] = (5e4 + 3e3 * risk).round(2)
    frame["year"] = (1e9 + 40 * frame["c"] + random.normal(0, 9, len(risk))).round(1)
    frame = frame[["a", "b", "c", *targets]]
    run, found, held, training = train_and_score(lab, tmp_path, frame, MLP, "mse", target=targets)
    truth, said = held.filter(regex="^true"), held.filter(regex="^value")
    assert truth.to_numpy().tolist() == frame[targets].iloc[held["row"] - 1].to_numpy().tolist()

    def figures(said, **options):
        return {
            "mae": metrics.mean_absolute_error(truth, said, **options),
            "rmse": metrics.root_mean_squared_error(truth, said, **options),
            "r2": metrics.r2_score(truth, said, **options),
        }

    check(found, figures(said))
    assert found["r2"] > 0.5
    guess = dummy.DummyRegressor().fit(training, training[targets])
    check(found["baseline"], figures(guess.predict(held)))
    if len(targets) > 1:
        by_column = pd.DataFrame(found["targets"])
        assert by_column["name"].tolist() == targets
        for name, values in figures(said, multioutput="raw_values").items():
            assert by_column[name].tolist() == pytest.approx(values, rel=1e-5)
    new = lab.labels(run, lab.table(frame[["c", "b", "a"]]))
    assert new.filter(regex="^value").iloc[held["row"] - 1].to_numpy() == pytest.approx(said)


@pytest.mark.parametrize("grouped", [False, True])
def test_intervals_are_scipys_and_resample_whole_groups(grouped, lab, tmp_path):
    frame, risk, _ = patients(300)
    frame["sick"] = (risk > 0.5).astype(int)
    data = {}
    if grouped:  # four visits that tell no more than one
        frame = pd.concat([frame.assign(who=frame.index, c=visit) for visit in range(4)])
        frame, data = frame.reset_index(drop=True), {"group": "who", "target": "sick"}
    _, found, held, _ = train_and_score(
        lab, tmp_path, frame, MLP, "cross_entropy", "--bootstrap", 20000, **data
    )
    units = frame["who"][held["row"] - 1].to_numpy() if grouped else held["row"]
    right = (held["true"] == held["label"]).groupby(units).mean()
    assert len(right) == 120
    expected = stats.bootstrap([right], np.mean, method="percentile", rng=0).confidence_interval
    assert found["intervals"]["accuracy"] == pytest.approx(expected, abs=0.01)
    for name, (low, high) in found["intervals"].items():
        assert low < found[name] < high or name == "ece"


@pytest.mark.parametrize("metric", ["roc_auc", "f1", "loss"])
def test_the_monitored_metric_chooses_the_best_epoch(metric, lab):
    frame, risk, _ = patients(120)
    frame["sick"] = (risk > 0).astype(int)
    model = lab.model(MLP, training={"epochs": 8, "lr": 0.01, "monitor": metric}, validation=0.4)
    run, _ = lab.train(model, lab.table(frame), "--steps", 20)
    result = report("train", run, "--resume")
    log = pd.read_csv(run / "metrics.csv").dropna(subset="validation_loss").query("step != 20")
    column = log[f"validation_{metric}"]
    best = column.min() if metric == "loss" else column.max()
    assert column.nunique() > 2
    assert result["best"][metric] == pytest.approx(best)
    assert report("eval", run, "--best")[metric] == pytest.approx(best)
    assert "this model's metrics are" in complaint(
        "train", run, "--out", run / "next", "--set", "training.monitor=r2"
    )


def blobs(random, size):
    field = ndimage.gaussian_filter(random.normal(size=size), 2)
    return np.digitize(field / field.std(), [0.3, 1.2]).astype("u1")


def hd95(said, true, spacing):
    """Of MONAI's distances. Its own percentile rounds the rank to float32."""
    _, sides, _ = monai.utils.get_edge_surface_distance(said, true, spacing=spacing, symmetric=True)
    if not (said.any() and true.any()):
        return np.inf
    return max(np.quantile(side.double().numpy(), 0.95) for side in sides)


def check_scans(found, truths, guesses, spacing):
    scans = pd.DataFrame(found["scans"]).astype({"hd95": float, "assd": float, "dice": float})
    means = {"scan_dice": [], "hd95": [], "assd": []}
    for name, truth in truths.items():
        said, true = (
            torch.nn.functional.one_hot(torch.tensor(mask).long(), 3).movedim(-1, 0)[None]
            for mask in (guesses[name], truth)
        )
        expected = {
            "dice": monai.compute_dice(said, true, include_background=False),
            "hd95": torch.tensor([[hd95(said[0, k], true[0, k], spacing) for k in (1, 2)]]),
            "assd": monai.compute_average_surface_distance(
                said, true, symmetric=True, spacing=spacing
            ),
        }
        for (key, values), mean in zip(expected.items(), means.values(), strict=True):
            own = scans[scans["name"].str.contains(name)][key]
            finite = values[0].where(values[0].isfinite(), torch.nan)
            assert own.tolist() == pytest.approx(finite.tolist(), rel=1e-5, nan_ok=True)
            mean.append(finite.nanmean().item())
    check(found, {name: np.nanmean(values) for name, values in means.items()})
    assert found["hd95"] > 0
    assert found["baseline"]["dice"] == 0


def test_volumes_have_monais_dice_and_distances_in_millimetres(lab, tmp_path):
    random, spacing = np.random.default_rng(0), (0.7, 1.5, 3.0)
    for folder in ("images", "labels"):
        (tmp_path / "task" / folder).mkdir(parents=True)
    for case in range(6):
        truth = blobs(random, (20 + case, 17, 12))
        for folder, values in ("labels", truth), ("images", random.normal(truth, 0.4)):
            image = nib.Nifti1Image(values.astype("f4"), np.diag([*spacing, 1]))
            nib.save(image, tmp_path / "task" / folder / f"case{case}.nii.gz")
    model = lab.model(SEGMENTER, shape=[1, 8, 8, 8], training={"epochs": 3}, validation=0.5)
    run, _ = lab.train(model, tmp_path / "task")
    found = report("eval", run, "--out", tmp_path / "masks")

    def read(file):
        return np.asarray(nib.load(file).dataobj)

    names = [file.name.split(".")[0] for file in (tmp_path / "masks").glob("*.truth.nii.gz")]
    assert len(names) == found["samples"] == 3
    truths = {name: read(tmp_path / f"task/labels/{name}.nii.gz") for name in names}
    for name, truth in truths.items():
        assert np.array_equal(read(tmp_path / f"masks/{name}.truth.nii.gz"), truth)
    guesses = {name: read(tmp_path / f"masks/{name}.nii.gz") for name in names}
    check_scans(found, truths, guesses, spacing)
    assert "Distances are in millimetres." in found["notes"]


def test_images_have_monais_dice_and_distances_in_pixels(lab, tmp_path):
    random = np.random.default_rng(1)
    for folder in ("images", "masks"):
        (tmp_path / "task" / folder).mkdir(parents=True)
    for case in range(8):
        truth = blobs(random, (32, 40))
        image = random.normal(60 + 60.0 * truth, 25).clip(0, 255).astype("u1")
        for folder, values in ("masks", truth), ("images", image):
            Image.fromarray(values).save(tmp_path / "task" / folder / f"case{case}.png")
    model = lab.model(SEGMENTER, shape=[1, 32, 40], training={"epochs": 60}, validation=0.4)
    run, _ = lab.train(model, tmp_path / "task")
    found = report("eval", run, "--out", tmp_path / "held.npy")
    report("eval", run, "--out", tmp_path / "scans.csv")
    scans = pd.read_csv(tmp_path / "scans.csv")
    assert scans["assd"].tolist() == [scan["assd"] for scan in found["scans"]]
    names = scans["name"].unique()
    truths = dict(zip(names, np.load(tmp_path / "held.truth.npy"), strict=True))
    guesses = dict(zip(names, np.load(tmp_path / "held.npy").argmax(1), strict=True))
    check_scans(found, truths, guesses, None)


def test_out_replaces_neither_the_data_nor_the_run(lab):
    frame, risk, _ = patients(40)
    table = lab.table(frame.assign(y=risk))
    run, _ = lab.train(lab.model(MLP, "mse", training={"epochs": 1}), table)
    assert "part of the data" in complaint("eval", run, "--out", table)
    assert "run" in complaint("eval", run, "--out", run / "metrics.csv")
    assert "gives values" in complaint("eval", run, "--threshold", 0.3)
