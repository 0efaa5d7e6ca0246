"""Groups and folds, against what scikit-learn's splitters achieve."""

import numpy as np
import pandas as pd
import pytest
from lab import CLASSIFIER, MLP, complaint, frozen, report
from PIL import Image
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold


def visits():
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(60), random.integers(1, 7, 60))
    return pd.DataFrame(
        {"ward": who, "x": random.normal(size=len(who)).round(4), "sick": (who % 4 == 0) * 1}
    )


def held_rows(run, tmp_path):
    report("eval", run, "--out", tmp_path / "held.csv", "--bootstrap", 0)
    return pd.read_csv(tmp_path / "held.csv")["row"].to_numpy() - 1


def imbalance(frame, folds):
    """How far any fold's count of any class is from an even share."""
    counts = np.array([np.bincount(frame["sick"][rows], minlength=2) for rows in folds])
    return abs(counts - counts.mean(0)).max()


@pytest.mark.parametrize("group", [None, "ward"])
def test_folds_hold_each_row_out_once_and_are_as_even_as_scikit_learns(group, lab, tmp_path):
    frame = visits()
    model = lab.model(MLP, training={"epochs": 1}, path=str(lab.table(frame)), group=group)
    result = report("sweep", model, "--folds", 5, "--out", tmp_path / "folds")
    folds = [held_rows(run["path"], tmp_path) for run in result["runs"]]
    assert sorted(np.concatenate(folds)) == [*range(len(frame))]
    if group:
        assert sum(frame["ward"][rows].nunique() for rows in folds) == 60
        theirs = StratifiedGroupKFold(5).split(frame, frame["sick"], frame["ward"])
    else:
        theirs = StratifiedKFold(5).split(frame, frame["sick"])
    assert imbalance(frame, folds) <= imbalance(frame, [rows for _, rows in theirs])

    scores = [run["validation"]["accuracy"] for run in result["runs"]]
    [summary] = result["cross_validation"]
    assert [summary["mean"], summary["std"]] == pytest.approx(
        [np.mean(scores), np.std(scores, ddof=1)]
    )


def test_a_group_column_is_no_input_and_stays_on_one_side(lab, tmp_path):
    frame = visits()
    run, _ = lab.train(lab.model(MLP, validation=0.3, group="ward"), lab.table(frame))
    held = held_rows(run, tmp_path)
    assert len(held) == pytest.approx(0.3 * len(frame), abs=6)
    assert not set(frame["ward"][held]) & set(frame["ward"].drop(held))
    assert [column["name"] for column in frozen(run)["columns"]] == ["x"]
    assert len(lab.labels(run, lab.table(frame[["x"]]))) == len(frame)
    assert "'group'" in complaint("train", run, "--out", run / "next", "--set", "data.group=wart")


def test_files_are_grouped_by_a_pattern_in_their_names(lab, tmp_path):
    random = np.random.default_rng(0)
    for number in range(60):
        file = tmp_path / f"slides/{'ab'[number % 2]}/patient{number % 12}_{number}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(256, size=(8, 8), dtype="u1")).save(file)
    model = lab.model(CLASSIFIER, training={"epochs": 1}, validation=0.34, group=r"patient(\d+)")
    run, _ = lab.train(model, tmp_path / "slides")
    report("eval", run, "--out", tmp_path / "held.csv")
    held = pd.read_csv(tmp_path / "held.csv")["name"].str.extract(r"patient(\d+)")[0]
    assert held.value_counts().tolist() == [5] * 4
    flags = ("--data", tmp_path / "slides", "--set", "data.group=case")
    assert "finds nothing in" in complaint("plan", model, *flags)
