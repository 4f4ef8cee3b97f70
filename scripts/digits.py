"""Writes native/examples/train/digits.txt from the copy of the UCI digits that scikit-learn carries."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

HEADER = """\
# Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (1998), from the UCI Machine
# Learning Repository: https://archive.ics.uci.edu/ml/datasets/Optical+Recognition+of+Handwritten+Digits
# These are the 1,797 images of its test set, which 13 people wrote, as scikit-learn carries them.
# Each line is a label, a space, and 8 by 8 pixels from 0 to 16, each as one digit of base 17.
"""


def main() -> None:
    images, labels = load_digits(return_X_y=True)
    rows = ("".join(np.base_repr(int(pixel), 17).lower() for pixel in image) for image in images)
    lines = "".join(f"{label} {row}\n" for label, row in zip(labels, rows, strict=True))
    (Path(__file__).resolve().parents[1] / "native/examples/train/digits.txt").write_text(HEADER + lines)


if __name__ == "__main__":
    main()
