"""Small files that lie about their size, or end early, are refused in little time and memory."""

import gzip
import io
import os
import resource
import struct
import subprocess
import zipfile
import zlib

import nibabel
import numpy as np
import pytest
from harness import ROOT, tidemark
from lab import CLASSIFIER, frozen
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from safetensors.numpy import load_file

NOISE = np.random.default_rng(0).integers(0, 255, (64, 64, 3), dtype=np.uint8)
VOXELS = NOISE[:4, :4].copy()


def refusal(*arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [ROOT / "build/bin/tidemark", *map(str, arguments), "--threads", "1"]
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, preexec_fn=limit, timeout=300
    )
    assert done.returncode == 2, done.stderr
    assert len(done.stderr) < 10_000
    return done.stderr


def patched(content, place, layout, *values):
    content = bytearray(content)
    struct.pack_into(layout, content, place, *values)
    return bytes(content)


def picture(form, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(NOISE).convert(mode).save(file, form, **options)
    return file.getvalue()


def half(content):
    return content[: len(content) // 2]


def empty_png(side):
    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"")) + chunk(b"IEND", b"")


def npy_header(shape):
    text = f"{{'descr': '|u1', 'fortran_order': True, 'shape': {tuple(shape)}}}\n".encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(text)) + text


def lying_npz():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("x.npy", npy_header([2**20, 2**16]))
        archive.filelist[-1].file_size += 2**36
    return file.getvalue()


NIFTI_1 = nibabel.Nifti1Image(VOXELS, np.eye(4)).to_bytes()
NIFTI_2 = nibabel.Nifti2Image(VOXELS, np.eye(4)).to_bytes()
JPEG = picture("JPEG")
DATA = {
    "many-axes.nii": (patched(NIFTI_2, 16, "<q", 10**6), "claims 1000000 axes"),
    "minus-axes.nii": (patched(NIFTI_2, 16, "<q", -(10**6)), "claims -1000000 axes"),
    "no-axes.nii": (patched(NIFTI_1, 40, "<h", 0), "claims 0 axes"),
    "minus-size.nii": (patched(NIFTI_1, 46, "<h", -4), "negative size"),
    "offset.nii": (patched(NIFTI_1, 108, "<f", np.nan), "values start at nan"),
    "large.nii": (patched(NIFTI_1, 42, "<3h", 600, 600, 600), "is cut short"),
    "large.png": (empty_png(20_000), "over the limit of 250,000,000"),
    "large.jpg": (patched(JPEG, JPEG.find(b"\xff\xc0") + 5, ">HH", 9000, 9000), "cut short"),
    "large.bmp": (patched(picture("BMP"), 18, "<ii", 9000, 9000), "cut short"),
    "top-down.bmp": (half(patched(picture("BMP"), 22, "<i", -64)), "cut short"),
    "padded.bmp": (patched(picture("BMP", "1"), 18, "<i", 33)[:-100], "cut short"),
    "runs.bmp": (half(patched(picture("BMP", "P"), 30, "<II", 1, 0)), "cut short"),
    **{f"half.{form}": (half(picture(form)), "cut short") for form in ["bmp", "gif", "jpeg"]},
    **{f"half.{form}": (half(picture(form)), "damaged") for form in ["png", "tiff", "webp"]},
    "axes.npy": (npy_header([1] * 100_000) + b"\0", "100000 axes"),
    "overflow.npy": (npy_header([2**62, 2**62]), "over the limit of 1 TiB"),
    "lie.npz": (lying_npz(), "more than the archive has"),
    "images.gz": (gzip.compress(b"\0\0\x08\1" + struct.pack(">I", 2**29)), "100,000,000"),
    "commas.csv": (b"a,b\n1,0\n2,1\n" + b"," * 2_000_000 + b"x\n", "more than 1,000,000 cells"),
    "minus.csv": (b"a,b\n1,0\n2,1\n3,1\n" + "\u2212".encode() * 10**6 + b",1\n", "line 5"),
    "letter.csv": (b"\xef\xbb\xbfa,b\n1,x\n2,y\n3,x\n4,y\xc3", "line 5: is not UTF-8"),
}


@pytest.mark.parametrize("name", DATA)
def test_damaged_data(lab, tmp_path, name):
    content, cause = DATA[name]
    (tmp_path / name).write_bytes(content)
    model = lab.model([], "mse")
    message = refusal("predict", model, "--data", tmp_path / name, "--out", tmp_path / "out.npy")
    assert name in message and cause in message


def test_a_pipe_is_not_waited_for(lab, tmp_path):
    os.mkfifo(tmp_path / "data_batch_1.bin")
    message = refusal("train", lab.model(CLASSIFIER), "--data", tmp_path, "--out", tmp_path / "run")
    assert "data_batch_1.bin: is a pipe" in message


@pytest.mark.parametrize("order", "<>")
def test_a_volume_with_no_offset_starts_after_its_header(lab, tmp_path, order):
    header = nibabel.Nifti1Header(endianness=order)
    content = nibabel.Nifti1Image(VOXELS, np.eye(4), header).to_bytes()
    (tmp_path / "v.nii").write_bytes(patched(content, 108, "<f", 0))
    assert np.array_equal(lab.inputs(tmp_path / "v.nii")[0, 0], VOXELS.T)


def test_a_volume_may_give_0_for_its_unused_axis(lab, tmp_path):
    (tmp_path / "v.nii").write_bytes(patched(patched(NIFTI_1, 40, "<h", 4), 48, "<h", 0))
    assert np.array_equal(lab.inputs(tmp_path / "v.nii")[0, 0], VOXELS.T)


def test_a_bmp_may_be_stored_from_the_top_down(lab, tmp_path):
    (tmp_path / "up.bmp").write_bytes(picture("BMP"))
    (tmp_path / "down.bmp").write_bytes(patched(picture("BMP"), 22, "<i", -64))
    upside_down = lab.inputs(tmp_path / "up.bmp")[:, :, ::-1].copy()
    assert np.array_equal(lab.inputs(tmp_path / "down.bmp"), upside_down)


def test_a_sample_is_not_skipped_for_want_of_memory(lab, tmp_path):
    for name in ["a/1.nii", "a/2.nii", "b/1.nii", "b/2.nii"]:
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_bytes(NIFTI_1)
    (tmp_path / "data/b/vast.nii").write_bytes(patched(NIFTI_1, 42, "<3h", 6000, 6000, 6000))
    flags = ["--data", tmp_path / "data", "--out", tmp_path / "run", "--skip-unreadable"]
    message = refusal("train", lab.model(CLASSIFIER), *flags)
    assert "vast.nii" in message and "of memory" in message


@pytest.mark.parametrize("mode", ["1", "P", "L", "RGB", "RGBA"])
@pytest.mark.parametrize("form", ["bmp", "gif"])
def test_a_whole_picture_is_not_taken_for_a_cut_one(lab, tmp_path, form, mode):
    (tmp_path / "p").write_bytes(picture(form, mode, comment=b"x" * 600))
    assert lab.inputs(tmp_path / "p").shape[2:] == (64, 64)


def test_cifar_100_of_a_size_that_suits_cifar_10(lab, tmp_path):
    records = (bytes([0, number % 2]) + bytes([200]) * 3072 for number in range(3073))
    (tmp_path / "train.bin").write_bytes(b"".join(records))
    run, _ = lab.train(lab.model(CLASSIFIER), tmp_path / "train.bin", "--steps", 2)
    assert frozen(run)["classes"] == ["0", "1"]


node = helper.make_node
ADD = node("Add", ["x", "c40"], ["y"])


def external(name):
    tensor = TensorProto(name=name, data_type=1, dims=[2**20], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="values.bin")
    return tensor


def constant(name, values):
    return numpy_helper.from_array(np.array(values), name)


GRAPHS = {
    "doubling": (
        [node("Concat", [f"c{n}"] * 2, [f"c{n + 1}"], axis=0) for n in range(40)] + [ADD],
        [constant("c0", [1])],
        "too large",
    ),
    "copies": (
        [node("ConstantOfShape", ["s"], ["c0"])]
        + [node("Identity", [f"c{n}"], [f"c{n + 1}"]) for n in range(40)]
        + [ADD],
        [constant("s", [2**24])],
        "many times the size of the file",
    ),
    "axes": (
        [node("ConstantOfShape", ["s"], ["c40"]), ADD],
        [constant("s", [2**24] + [1] * 1000)],
        "1001 axes",
    ),
    "slices": (
        [node("Slice", ["s", "s", "s", "s"], ["c40"]), ADD],
        [constant("s", [0] * 100_000)],
        "more than any tensor has axes",
    ),
    "overflow": (
        [ADD],
        [TensorProto(name="c40", data_type=1, dims=[0, 2**63 - 1, 0])],
        "over the limit",
    ),
    "shared": (
        [node("Relu", ["x"], ["y"])],
        [external(f"w{n}") for n in range(1000)],
        "overlap many times over",
    ),
    "faults": (
        [node("Novel", [f"c{n}" if n else "x"], [f"c{n + 1}"]) for n in range(5000)]
        + [node("Relu", ["c5000"], ["y"])],
        [],
        "and 4,950 more",
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_absurd_onnx(tmp_path, name):
    nodes, constants, cause = GRAPHS[name]
    ports = [[helper.make_tensor_value_info(port, TensorProto.FLOAT, ["N", 4])] for port in "xy"]
    model = helper.make_model(helper.make_graph(nodes, name, *ports, constants))
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "values.bin").write_bytes(bytes(2**22))
    message = refusal("import", tmp_path / "m.onnx", "--out", tmp_path / "run")
    assert "m.onnx" in message and cause in message
    assert not (tmp_path / "run").exists()


def test_a_weight_over_the_limit_for_made_constants_may_be_scaled(tmp_path):
    rows, columns = 4097, 4096
    nodes = [node("Mul", ["w", "s"], ["v"]), node("MatMul", ["x", "v"], ["y"])]
    constants = [constant("w", np.ones((rows, columns), np.float32)), constant("s", np.float32(3))]
    ports = [
        [helper.make_tensor_value_info(port, TensorProto.FLOAT, ["N", size])]
        for port, size in [("x", rows), ("y", columns)]
    ]
    model = helper.make_model(helper.make_graph(nodes, "scaled", *ports, constants))
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    tidemark("import", tmp_path / "m.onnx", "--out", tmp_path / "run")
    (weight,) = load_file(tmp_path / "run/weights.safetensors").values()
    assert weight.shape == (columns, rows) and (weight == 3).all()
