import os
import shutil

import h5py
import numpy as np
import pytest
from PIL import Image

from ogive.errors import InputError
from ogive.readers.pictures.collection import read_batches
from ogive.readers.pictures.finding import find_parts, find_pictures
from ogive.workflow.pictures import find_split
from tests.pictures import class_folders, photo

PICTURES = np.random.default_rng(0).integers(0, 256, (6, 8, 8, 3), np.uint8)
LABELS = np.array([0, 1, 1, 0, 1, 0])


def read(data, labelled=True):
    return next(read_batches(find_pictures(data, labelled=labelled), 8, 100))


def save(path, **arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    return path


def test_hidden_files_and_system_clutter_are_ignored(tmp_path):
    root = class_folders(tmp_path / ".a hidden parent is fine")
    for name in [".DS_Store", "red/Thumbs.db", "red/._1.jpg", "blue/desktop.ini"]:
        (root / name).write_bytes(b"\0\5\26\7")
    for name in ["__MACOSX/red", ".ipynb_checkpoints", "red/.ipynb_checkpoints"]:
        (root / name).mkdir(parents=True)
        photo(0).save(root / name / "a.png")
    found = find_pictures(root, labelled=True)
    assert found.labels.names == ["blue", "green", "red"]
    assert (len(found), found.skipped, found.notices) == (36, [], [])


def test_whatever_else_is_left_out_is_reported(tmp_path):
    root = class_folders(tmp_path)
    (root / "empty").mkdir()
    (root / "red" / "0.txt").write_text("a caption")
    photo(0).save(root / "loose.jpg")
    found = find_pictures(root, labelled=True)
    assert found.skipped == [(str(root / "loose.jpg"), "it is not in a class folder")]
    assert "empty holds no pictures" in found.notices[0]
    assert "1 .txt" in found.notices[1]


def test_pictures_are_found_at_any_depth_under_any_name(tmp_path):
    root = class_folders(tmp_path / "pictures", 1)
    (root / "red" / "2024").mkdir()
    photo(0).save(root / "red" / "2024" / "download", "JPEG")
    (root / "blue" / "linked").symlink_to(class_folders(tmp_path / "elsewhere", 1) / "blue")
    (root / "green" / "loop").symlink_to(root)
    (root / "green" / "gone.jpg").symlink_to(tmp_path / "nothing")
    os.mkfifo(root / "green" / "pipe.jpg")
    batch = read(root)
    assert np.bincount(batch.labels.codes).tolist() == [2, 2, 2]
    assert [batch.sources[row] for row in batch.unreadable] == [str(root / "green" / "gone.jpg")]


@pytest.mark.parametrize(
    ("parts", "test"),
    [
        (["train", "val"], "val"),
        (["Train", "valid", "TEST"], "TEST"),
        (["training_set", "test_set"], "test_set"),
        (["seg_train/seg_train", "seg_test/seg_test", "seg_pred"], "seg_test/seg_test"),
    ],
)
def test_a_split_folder_gives_its_parts(tmp_path, parts, test):
    for part in parts:
        class_folders(tmp_path / part, 1)
    assert find_parts(tmp_path) == (tmp_path / parts[0], tmp_path / test)
    assert find_pictures(tmp_path, labelled=True).items[0].is_relative_to(tmp_path / test)


def test_a_test_folder_without_classes_is_not_used(tmp_path):
    class_folders(tmp_path / "train", 1)
    shutil.copytree(tmp_path / "train" / "red", tmp_path / "test")
    assert find_parts(tmp_path) == (tmp_path / "train", None)


def test_a_split_without_class_folders_is_not_taken_for_two_classes(tmp_path):
    for part in ("train", "test1"):
        (tmp_path / part).mkdir()
        photo(0).save(tmp_path / part / "cat.1.jpg")
    with pytest.raises(InputError, match="a split, not classes"):
        find_pictures(tmp_path, labelled=True)


def test_classes_that_only_sound_like_parts_stay_classes(tmp_path):
    for name in ("train_station/platform", "test_tube/glass", "bus/red"):
        (tmp_path / name).mkdir(parents=True)
        photo(0).save(tmp_path / name / "a.jpg")
    assert len(find_pictures(tmp_path, labelled=True).labels.names) == 3


def test_a_folder_unpacked_inside_its_namesake_is_found(tmp_path):
    inner = class_folders(tmp_path / "photos/photos", 1)
    assert find_parts(tmp_path / "photos") == (inner, None)


def test_training_looks_inside_a_lone_folder_of_any_name(tmp_path):
    inner = class_folders(tmp_path / "archive/PetImages", 1)
    assert find_split(tmp_path) == (inner, None)


@pytest.mark.parametrize(
    "parts", [("trainset", "testdata"), ("train", "holdout"), ("train/images", "val/images")]
)
def test_other_names_of_a_split(tmp_path, parts):
    folders = tuple(class_folders(tmp_path / part, 1) for part in parts)
    assert find_parts(tmp_path) == folders


def test_a_test_set_of_one_class_keeps_its_name(tmp_path):
    class_folders(tmp_path / "train", 1)
    class_folders(tmp_path / "test/red", 1)
    assert find_pictures(tmp_path, labelled=True).labels.names == ["red"]


def test_a_class_may_be_called_train(tmp_path):
    (class_folders(tmp_path, 1) / "red").rename(tmp_path / "train")
    assert find_pictures(tmp_path, labelled=True).labels.names == ["blue", "green", "train"]


def test_a_folder_without_classes_is_refused(tmp_path):
    photo(0).save(tmp_path / "a.jpg")
    with pytest.raises(InputError, match="no class folders"):
        find_pictures(tmp_path, labelled=True)


def test_the_cat_file_reads_as_stored(data):
    path = data / "course" / "train_catvnoncat.h5"
    batch = next(read_batches(find_pictures(path, labelled=True), 64, 300))
    with h5py.File(path) as file:
        assert np.array_equal(batch.values, file["train_set_x"])
    assert batch.labels.names == ["non-cat", "cat"]
    assert batch.labels.codes.sum() == 72


@pytest.mark.parametrize("suffix", [".npz", ".h5"])
@pytest.mark.parametrize(
    ("pictures", "labels"),
    [
        (PICTURES / 255, LABELS[None]),
        (PICTURES.astype(np.float16), LABELS[:, None].astype(float)),
        (PICTURES.astype(np.int64), np.eye(2)[LABELS]),
        (PICTURES.astype(np.uint16) * 257, LABELS.astype("S1")),
        (PICTURES.transpose(0, 3, 1, 2), LABELS),
        (np.pad(PICTURES, [(0, 0)] * 3 + [(0, 1)], constant_values=255), LABELS),
    ],
)
def test_arrays_read_alike_however_they_are_kept(tmp_path, suffix, pictures, labels):
    batch = read(save(tmp_path / f"a{suffix}", images=pictures, y=labels, ids=np.arange(6)))
    assert np.array_equal(batch.values, PICTURES)
    assert (batch.labels.names, batch.labels.codes.tolist()) == (["0", "1"], LABELS.tolist())


@pytest.mark.parametrize("grey", [PICTURES[..., 0], PICTURES[..., :1]])
def test_grey_arrays_fill_all_three_channels(tmp_path, grey):
    batch = read(save(tmp_path / "a.npz", arr_0=grey, arr_1=LABELS))
    assert np.array_equal(batch.values, PICTURES[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("a.npz", ["x_train", "y_train", "x_test", "y_test"]),
        ("a.h5", ["train/images", "train/labels", "val/images", "val/labels"]),
    ],
)
def test_an_archive_may_hold_both_parts(tmp_path, name, keys):
    arrays = dict(zip(keys, [PICTURES[:3], LABELS[:3], PICTURES[3:], LABELS[3:]], strict=True))
    training, test = find_parts(save(tmp_path / name, **arrays, classes=[b"no", b"yes"]))
    assert np.array_equal(read(training).values, PICTURES[:3])
    assert np.array_equal(read(test).values, PICTURES[3:])
    assert read(test).labels.names == ["no", "yes"]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": PICTURES.reshape(6, -1), "y": LABELS}, r"one array of pictures.*x \(6, 192\)"),
        ({"x": PICTURES, "y": LABELS[:5]}, r"6 labels.*y \(5,\)"),
        ({"x": PICTURES - 128.0, "y": LABELS}, "run from -128"),
        ({"x": PICTURES * np.nan, "y": LABELS}, "run from nan"),
        ({"x": PICTURES, "y": LABELS / 2}, r"0.5 at \[1\]"),
        ({"x": PICTURES, "y": np.ones((6, 2))}, "not one label per picture"),
        ({"x": PICTURES, "y": LABELS + 1, "list_classes": ["a", "b"]}, "classes 0 to 1"),
        ({"x": PICTURES, "y": LABELS.astype(object)}, "cannot be read"),
    ],
)
def test_a_wrong_archive_is_refused_with_its_cause(tmp_path, arrays, cause):
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path / "a.npz", **arrays))


@pytest.mark.parametrize("suffix", [".npz", ".h5"])
def test_a_damaged_archive_is_named(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", x=PICTURES, y=LABELS)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match=f"a{suffix} cannot be read"):
        read(path)


@pytest.mark.parametrize(
    "first", [PICTURES[0], Image.fromarray(PICTURES[0]), [PICTURES[0] / 255], PICTURES[:1]]
)
def test_pictures_in_memory(first):
    assert np.array_equal(read(first, labelled=False).values, PICTURES[:1])


def test_batches_keep_the_order():
    batches = read_batches(find_pictures(PICTURES, labelled=False), 8, 4)
    assert np.array_equal(np.concatenate([batch.values for batch in batches]), PICTURES)


def test_an_hdf5_file_with_a_damaged_index_is_named(tmp_path):
    path = save(tmp_path / "a.h5", x=PICTURES, y=LABELS)
    path.write_bytes(path.read_bytes().replace(b"TREE", b"????"))
    with pytest.raises(InputError, match=r"a\.h5 cannot be read"):
        read(path)


def test_large_pictures_in_an_array_are_read_a_few_at_a_time_up_to_the_limit():
    def black(side):
        return np.broadcast_to(np.uint8(0), (4, side, side))

    batches = read_batches(find_pictures(black(2500), labelled=False), 8, 100)
    assert [len(batch) for batch in batches] == [2, 2]
    with pytest.raises(InputError, match="250 megapixels"):
        find_pictures(black(20_000), labelled=False)
