import pytest

from ogive import InputError
from ogive.readers.examples import Labels, join_labels
from ogive.workflow.classes import match, merge_spellings, put_last


def names(labels):
    return [labels.names[code] for code in labels.codes]


def test_numbers_are_ordered_by_size():
    assert Labels.from_text(["10", "2", "-1"]).names == ["-1", "2", "10"]


def test_blocks_with_different_classes_are_joined_by_name():
    joined = join_labels([Labels.from_text("cb"), Labels.from_text("ac")])
    assert names(joined) == list("cbac")


def test_spellings_merge_under_the_commonest():
    merged = merge_spellings(Labels.from_text(["Yes", "yes ", "Yes", "NO"]))
    assert names(merged) == ["Yes", "Yes", "Yes", "NO"]


def test_the_positive_class_moves_last_and_no_label_changes():
    moved = put_last(Labels.from_text("abca"), "A")
    assert (moved.names, names(moved)) == (list("bca"), list("abca"))


@pytest.mark.parametrize(
    ("label", "classes", "n_notices"),
    [(" YES", ["no", "yes"], 0), (">50K.", ["<=50K", ">50K"], 1), ("1.0", ["-1", "1"], 1)],
)
def test_labels_are_matched_where_that_is_unambiguous(label, classes, n_notices):
    codes, notices = match([Labels.from_text([label])], classes, "test.csv")
    assert (codes.tolist(), len(notices)) == ([1], n_notices)


@pytest.mark.parametrize(("label", "classes"), [("maybe", ["no", "yes"]), ("a!", ["a", "a."])])
def test_other_labels_are_named_in_an_error(label, classes):
    with pytest.raises(InputError, match=f"test.csv.*'{label}'"):
        match([Labels.from_text([label])], classes, "test.csv")
