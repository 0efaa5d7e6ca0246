"""What training infers of a table, and how every later verb applies it."""

import gzip

import numpy as np
import pandas as pd
import pytest
from harness import tidemark
from lab import MLP, complaint, frozen, report, run_tidemark
from safetensors.numpy import load_file


def measurements(rows=120, seed=0):
    """The class is the sign of the depth."""
    random = np.random.default_rng(seed)
    depth = random.choice([-1, 1], rows) * random.uniform(1, 3, rows)
    return pd.DataFrame(
        {
            "depth": depth.round(4),
            "flow": random.normal(size=rows).round(4),
            "site": random.choice(["north", "south", "west"], rows),
            "state": np.where(depth > 0, "wet", "dry"),
        }
    )


def columns_of(run):
    return {column["name"]: column for column in frozen(run)["columns"]}


def weights_of(run):
    return {name: w.tolist() for name, w in load_file(run / "weights.safetensors").items()}


def with_units(frame):
    return frame.assign(flow=frame["flow"].map("{} kg".format))


def write_like_r(frame, file):
    frame.set_axis(range(1, len(frame) + 1)).to_csv(file, sep="\t", index_label=False, quoting=2)


def with_summary(frame, words):
    numbers = frame[["depth", "flow"]]
    rows = [[*numbers.agg(how).round(4), word, ""] for how, word in words.items()]
    return pd.concat([frame, pd.DataFrame(rows, columns=frame.columns)])


SAVES = {
    "shuffled": lambda frame, file: frame.sample(frac=1, random_state=1).to_csv(file, index=False),
    "sorted": lambda frame, file: frame.sort_values("state").to_csv(file),
    "excel": lambda frame, file: frame.to_csv(
        file, sep=";", decimal=",", encoding="cp1252", index=False
    ),
    "gzip": lambda frame, file: file.write_bytes(gzip.compress(frame.to_csv().encode())),
    "spaces": lambda frame, file: frame.to_csv(file, sep=" ", index=False, float_format="%.8e"),
    "r": write_like_r,
    "comments": lambda frame, file: file.write_text("# a, b\n#\n" + frame.to_csv(index=False)),
    "units": lambda frame, file: with_units(frame).to_csv(file, index=False),
    "totals": lambda frame, file: with_summary(frame, {"sum": "Yhteensä", "mean": "Ø"}).to_csv(
        file, index=False
    ),
}


@pytest.mark.parametrize("save", SAVES)
def test_no_order_of_rows_and_no_spelling_changes_a_weight(save, lab, tmp_path):
    frame = measurements()
    model = lab.model(MLP, training={"epochs": 2})
    clean, expected = lab.train(model, lab.table(frame))
    SAVES[save](frame, tmp_path / "saved.txt")
    run, result = lab.train(model, tmp_path / "saved.txt")
    assert weights_of(run) == weights_of(clean)
    # The samples' losses are added up in the order of the rows.
    assert result["validation"]["loss"] == pytest.approx(expected["validation"]["loss"], rel=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_columns_changes_a_score_or_an_answer(seed, lab):
    frame = measurements(seed=seed)
    file = lab.table(frame)
    run, _ = lab.train(lab.model(MLP, training={"epochs": 2}), file)
    expected, answers = report("eval", run), lab.outputs(run, file)

    order = np.random.default_rng(seed).permutation([*frame.columns, "fold"])
    frame.assign(fold=frame.index % 4)[order].to_csv(file, index=False)
    result = report("eval", run)
    assert (result["loss"], result["samples"]) == (expected["loss"], 12)
    assert np.array_equal(lab.outputs(run, file), answers)
    assert report("train", run, "--resume", "--epochs", 3)["epoch"] == 3
    assert "'state'" in complaint("eval", run, "--data", lab.table(frame.drop(columns="state")))


def test_a_rows_answer_does_not_depend_on_the_others(lab):
    frame = measurements()
    frame.loc[5, "flow"] = np.nan
    run, _ = lab.train(lab.model(MLP, training={"epochs": 1}), lab.table(frame))
    together = lab.outputs(run, lab.table(frame))
    for row in (0, 5):
        assert lab.outputs(run, lab.table(frame.loc[[row]]))[0] == pytest.approx(
            together[row], 1e-5
        )


def test_rows_with_gaps_keep_their_numbers(lab):
    frame = measurements(6).assign(name=["ada", "bo", "", "cy", "di", "ed"]).iloc[:, ::-1]
    frame.loc[[2, 5], ["depth", "flow", "site", "state"]] = np.nan
    run, _ = lab.train(lab.model(MLP), lab.table(measurements()), "--steps", 1)
    assert lab.labels(run, lab.table(frame))["row"].tolist() == [1, 2, 4, 5, 6]


def test_codes_are_not_guessed_to_be_a_models_words(lab):
    frame = measurements()
    run, _ = lab.train(lab.model(MLP), lab.table(frame), "--steps", 1)
    coded = lab.table(frame.assign(state=(frame["state"] == "dry").astype(int)))
    assert "a class that the model was not made for" in complaint("eval", run, "--data", coded)


def test_fine_tuning_takes_in_other_categories(lab):
    model = lab.model(MLP)
    run, _ = lab.train(model, lab.table(measurements()), "--steps", 1)
    moved = lab.table(measurements().replace({"north": "hill", "south": "dale"}))
    tuned, _ = lab.train(model, moved, "--weights", run / "weights.safetensors", "--steps", 1)
    assert columns_of(tuned)["site"]["categories"] == ["dale", "hill", "west"]


def test_categories_are_known_in_any_spelling(lab):
    frame = pd.DataFrame({"ward": [3, 7] * 30, "insured": [True, False] * 30, "y": ["a", "b"] * 30})
    run, _ = lab.train(lab.model(MLP, categorical=["ward"]), lab.table(frame))
    respelled = pd.DataFrame({"ward": [3.0, 7.0], "insured": ["TRUE", "false"]})
    assert np.array_equal(
        lab.outputs(run, lab.table(respelled)), lab.outputs(run, lab.table(frame.head(2)))
    )


@pytest.mark.parametrize("names", [["AF", "NA", "SA"], ["+", "-"]])
def test_classes_that_look_like_gaps(names, lab):
    frame = measurements().assign(state=np.resize(names, 120))
    run, result = lab.train(lab.model(MLP, training={"epochs": 1}), lab.table(frame))
    assert frozen(run)["classes"] == names
    assert result["validation"]["samples"] == 12


def test_labels_in_two_unicode_forms_or_cases_are_one_class(lab, tmp_path):
    frame = measurements().assign(
        state=np.resize(["caf\u00e9", "cafe\u0301", "tea", "tea", "Tea", "\uff54ea"], 120)
    )
    done = run_tidemark(
        "train", lab.model(MLP), "--data", lab.table(frame), "--out", tmp_path / "r"
    )
    assert frozen(tmp_path / "r")["classes"] == ["caf\u00e9", "tea"]
    assert "'Tea' as 'tea'" in done.stderr


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%y", "%d %b %Y", "%Y-%m-%dT%H:%M:%SZ"]
)
def test_dates_are_pandas_days(form, lab):
    times = pd.Series(pd.date_range("2023-02-01", periods=90, freq="31h")).dt.strftime(form)
    days = pd.to_datetime(times, format=form).astype("datetime64[s]").astype(int) / 86400
    file = lab.table(pd.DataFrame({"day": times, "y": range(90)}))
    assert lab.inputs(file, target="y")[:, 0] == pytest.approx(days, abs=2e-3)


def test_a_day_that_may_be_a_month_is_asked_for(lab):
    file = lab.table(
        pd.DataFrame({"day": ["03/04/2021", "05/06/2021", "03/04/2021"], "y": [1, 2, 4]})
    )
    assert '"dates"' in complaint("plan", lab.model(MLP, "mse"), "--data", file)
    days = lab.inputs(file, target="y", dates="month_first")[:, 0]
    assert days[1] - days[0] == (pd.Timestamp(2021, 5, 6) - pd.Timestamp(2021, 3, 4)).days


def test_numbers_as_names_and_numbers_among_nones(lab):
    frame = measurements().drop(columns="site").set_axis([1450, 1460, "state"], axis=1)
    frame[1460] = frame[1460].astype(object).where(frame.index % 3 == 0, "None")
    run, _ = lab.train(lab.model(MLP, validation=0), lab.table(frame), "--steps", 1)
    assert [(name, c["type"]) for name, c in columns_of(run).items()] == [
        ("1450", "number"),
        ("1460", "number"),
    ]
    assert columns_of(run)["1460"]["fill"] == pytest.approx(frame[1460][::3].astype(float).mean())


def test_targets_and_errors_are_in_the_users_units(lab):
    frame = measurements(400).drop(columns="state")
    frame["rent"] = (480_000 + 20_000 * frame["depth"]).round()
    file = lab.table(frame.assign(rent=frame["rent"].map("{:.0f} CHF".format)))
    run, result = lab.train(lab.model(MLP, "mse", training={"lr": 0.003}), file)
    assert result["validation"]["mae"] < 2600
    errors = lab.labels(run, file)["rent"] - frame["rent"]
    everything = report("eval", run, "--split", "all")
    assert everything["mae"] == pytest.approx(errors.abs().mean(), 1e-3)
    assert everything["loss"] == pytest.approx((errors**2).mean(), 1e-3)


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 10), (3e38, 1e37)])
def test_a_column_is_standardised_before_it_is_rounded(offset, unit, lab):
    frame = measurements()
    model = lab.model(MLP, training={"epochs": 2})
    in_order = ("--set", "training.shuffle=false", "--set", "data.validation=0")
    plain, expected = lab.train(model, lab.table(frame), *in_order)
    far = lab.table(frame.assign(depth=offset + unit * frame["depth"]))
    run, result = lab.train(model, far, *in_order)
    assert result["epoch_loss"] == pytest.approx(expected["epoch_loss"], 1e-3)
    assert lab.outputs(run, far) == pytest.approx(lab.outputs(plain, lab.table(frame)), abs=1e-2)


def test_ids_in_whole_numbers_are_no_input_and_join_the_predictions(lab):
    frame = measurements(300).sort_values("state", ignore_index=True)
    frame.insert(1, "case_id", 70_000 + 3 * frame.index + frame.index % 2)
    file = lab.table(frame.sample(frac=1, random_state=0))
    run, _ = lab.train(lab.model(MLP, training={"epochs": 2}), file)
    assert list(columns_of(run)) == ["depth", "flow", "site"]
    joined = lab.labels(run, file).merge(pd.read_csv(file).reset_index(), on="case_id")
    assert len(joined) == 300
    assert joined["row"].equals(joined["index"] + 1)
    assert joined["state_x"].equals(joined["label"])

    taken, _ = lab.train(lab.model(MLP, numeric=["case_id"]), file, "--steps", 1)
    assert "case_id" in columns_of(taken)


def test_many_categories_are_used(lab):
    rows = np.arange(6000)
    frame = pd.DataFrame({"shop": [f"s{row % 1200}" for row in rows], "y": rows % 1200 % 3 == 0})
    run, _ = lab.train(lab.model(MLP), lab.table(frame), "--steps", 1)
    assert columns_of(run)["shop"]["categories"] == sorted(set(frame["shop"]))


def test_a_rare_class_is_scored_or_named(lab):
    frame = measurements(200).assign(state=["lone"] + ["few"] * 3 + ["many"] * 196)
    run, result = lab.train(lab.model(MLP), lab.table(frame), "--epochs", 1)
    assert result["validation"]["unscored_classes"] == ["lone"]
    assert np.sum(report("eval", run)["confusion"], 1).tolist() == [1, 0, 19]


@pytest.mark.parametrize("target", ["yes", 1, 1.0])
def test_one_class_is_refused(target, lab):
    head = [{"id": "logit", "type": "dense", "features": 1}]
    file = lab.table(measurements().assign(state=target))
    assert "only one class" in complaint(
        "plan", lab.model(head, "binary_cross_entropy"), "--data", file
    )


def test_control_characters_never_reach_the_terminal(lab, tmp_path):
    frame = measurements().replace({"wet": "\x1b[2Jwet", "dry": "d\nry"})
    done = run_tidemark(
        "train", lab.model(MLP), "--data", lab.table(frame), "--out", tmp_path / "r"
    )
    printed = done.stdout + done.stderr + tidemark("eval", tmp_path / "r")
    assert "\x1b" not in printed
    assert "d\\nry" in printed
    assert frozen(tmp_path / "r")["classes"] == ["\x1b[2Jwet", "d\nry"]
