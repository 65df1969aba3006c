"""The names by which the training and test parts of a folder or an archive are known."""

import re

TRAINING_NAMES = ("train", "training")
# In order of preference.
TEST_NAMES = ("test", "testing", "val", "valid", "validation", "dev", "eval", "holdout")


def words_of(name: str) -> set[str]:
    """Of x_train, "Training Set", TestImages or testdata alike."""
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return {re.sub("(?<=.)(set|data|images)$", "", word.lower()) for word in words}
