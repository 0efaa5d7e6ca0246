"""A table model's exports give `predict`'s answers from the raw table."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
import torch
from exports import import_module, run_onnx
from harness import tidemark
from lab import MLP, complaint


def sales(is_wide):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "day": pd.date_range("2022-01-01", periods=150, freq="3D").strftime("%d/%m/%Y"),
            "mass": [f"{mass:,.2f} kg" for mass in random.uniform(500, 2500, 150)],
            "clock": (1.7e9 if is_wide else 0) + random.uniform(0, 60, 150).round(3),
            "shop": random.choice(['a "b"', "Köln", "x,y"], 150),
            "open": random.random(150) < 0.5,
            "takings": random.normal(250_000, 40_000, 150).round(2),
        }
    )
    frame.loc[[2, 9], ["clock", "shop"]] = np.nan
    return frame


@pytest.mark.parametrize("is_wide", [False, True], ids=["float32", "float64"])
def test_both_exports_answer_from_the_raw_table(is_wide, lab, tmp_path):
    frame = sales(is_wide)
    run, _ = lab.train(
        lab.model(MLP, "mse", training={"lr": 0.01}), lab.table(frame), "--epochs", 2
    )
    new = frame[::-1].drop(columns="takings").iloc[:, ::-1].replace({"x,y": "new", "Köln": "KÖLN"})
    file = lab.table(new, sep=";")
    expected = lab.outputs(run, file)
    assert expected.std() > 1000

    tidemark("export", run, "--format", "onnx", "--out", tmp_path / "net.onnx", "--sample")
    tidemark("export", run, "--format", "pytorch", "--out", tmp_path / "net", "--sample")
    helper, model = (import_module(tmp_path / name) for name in ("net_table.py", "net/model.py"))
    for table in (file, new):
        x = model.encode(table)
        assert x.dtype == (torch.float64 if is_wide else torch.float32)
        assert np.array_equal(helper.encode(table), x)
        x[torch.tensor(new["clock"].isna().to_numpy()), 2] = torch.nan
        assert run_onnx(tmp_path / "net.onnx", x).numpy() == pytest.approx(expected, abs=5)
        assert model.load()(x).detach().numpy() == pytest.approx(expected, abs=5)
    subprocess.run([sys.executable, tmp_path / "net.onnx.check.py"], check=True)

    metadata = {entry.key: entry.value for entry in onnx.load(tmp_path / "net.onnx").metadata_props}
    assert json.loads(metadata["columns"]) == model.COLUMNS
    assert json.loads(metadata["target"]) == model.TARGET == "takings"
    with pytest.raises(ValueError, match="had decimal commas"):
        model.encode_rows({"a": ["0.125"]}, [{"name": "a", "type": "number", "decimal": "comma"}])
    with pytest.raises(ValueError, match="'3 lb' in column 'mass'"):
        model.encode(new.assign(mass="3 lb"))


def test_a_table_model_comes_back_from_onnx(lab, tmp_path):
    file = lab.table(sales(False).drop(columns="day"))
    run, _ = lab.train(lab.model(MLP, "mse"), file, "--epochs", 1)
    tidemark("export", run, "--format", "onnx", "--out", tmp_path / "net.onnx")
    tidemark("import", tmp_path / "net.onnx", "--out", tmp_path / "back")
    np.save(tmp_path / "x.npy", import_module(tmp_path / "net_table.py").encode(file))
    back = lab.outputs(tmp_path / "back", tmp_path / "x.npy")
    assert back == pytest.approx(lab.outputs(run, file), rel=1e-4)


@pytest.mark.parametrize("kind", ["frozen", "onnx", "pytorch"])
def test_an_export_holds_no_path_and_replaces_only_itself(kind, lab, tmp_path):
    run, _ = lab.train(lab.model(MLP, "mse"), lab.table(sales(False)), "--epochs", 1)
    folder = tmp_path / "a/b/c"
    folder.mkdir(parents=True)
    export = ["export", run, "--format", kind, "--out", folder / "net", "--sample"]
    tidemark(*export)
    tidemark(*export)
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert len(files) > 3
    for file in files:
        assert tmp_path.name.encode() not in file.read_bytes(), file
        assert b"../" not in file.read_bytes() or file.suffix in (".safetensors", ""), file

    script = next(file for file in files if file.suffix == ".py")
    script.write_text("# mine\n")
    assert str(script) in complaint(*export)
    assert script.read_text() == "# mine\n"
