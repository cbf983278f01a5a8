import io
import random
import warnings
import zipfile
from collections import Counter

import numpy as np
import pytest

from physgrade.errors import InputError
from physgrade.scoring.formats.npz import Archive

ARRAYS = {"a/x": np.arange(40, dtype="f4"), "a/y": np.linspace(0, 1, 9), "b/x": np.array([1, 0, 1], "u1")}


def saved(save=np.savez_compressed, **arrays):
    save(file := io.BytesIO(), **arrays)
    return file.getvalue()


def mutated(data, rng):
    data, at = bytearray(data), rng.randrange(len(data))
    match rng.randrange(5):
        case 0:
            data[at] ^= 1 << rng.randrange(8)
        case 1:
            data[at : at + 4] = rng.choice([b"\xff" * 4, bytes(4), rng.randbytes(4)])
        case 2:
            del data[at : at + rng.randrange(1, 30)]
        case 3:
            data[at:at] = rng.randbytes(rng.randrange(1, 30))
        case 4:
            del data[at:]
    return bytes(data)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_mutated_archive_gives_numpys_answer_or_a_clean_failure(save):
    rng, original, outcomes = random.Random(0), saved(save, **ARRAYS), Counter()
    for _ in range(3000):
        data = mutated(original, rng)
        for key in ARRAYS:
            try:
                ours = Archive(data, "t.npz").get(key)
            except InputError:
                outcomes["refused"] += 1
                continue
            theirs = np.load(io.BytesIO(data)).get(key)
            assert ours is theirs is None or (np.array_equal(ours, theirs) and ours.dtype == theirs.dtype)
            outcomes["agreed"] += 1
    assert outcomes["refused"] > 1000 < outcomes["agreed"]


def test_of_a_repeated_member_the_last_counts():
    file = io.BytesIO(saved(x=np.zeros(2)))
    with (
        warnings.catch_warnings(action="ignore"),
        zipfile.ZipFile(file, "a") as archive,
        archive.open("x.npy", "w") as member,
    ):
        np.save(member, np.ones(3))
    assert Archive(file.getvalue(), "t.npz").get("x").tolist() == [1, 1, 1]


@pytest.mark.parametrize("array", [np.array([{}], object), np.zeros((2, 2)), np.array(["1"]), np.array([1j])])
def test_anything_but_a_row_of_numbers_is_refused(array):
    with pytest.raises(InputError, match=r"member x\.npy, must be a 1-D array of numbers"):
        Archive(saved(x=array), "t.npz").get("x")


def test_an_archive_with_more_members_than_a_plain_zip_can_count():
    file, member = io.BytesIO(), io.BytesIO()
    np.save(member, np.ones(1))
    with zipfile.ZipFile(file, "w") as archive:
        for number in range(66_000):
            archive.writestr(f"{number}.npy", member.getvalue())
    assert Archive(file.getvalue(), "t.npz").get("65999").tolist() == [1]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_of_the_npy_format_is_read(version):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive, archive.open("x.npy", "w") as member:
        np.lib.format.write_array(member, np.arange(3.0), version)
    assert Archive(file.getvalue(), "t.npz").get("x").tolist() == [0, 1, 2]
