"""Names match across spellings, and never where that would make two names one."""

import numpy as np
import pytest

from widelda import read
from widelda.io.matching import (
    CLASSES,
    COLUMNS,
    SAMPLES,
    Rung,
    find_class,
    find_name,
    match_names,
    spelling,
)

PIECES = ["a", "A", "gene", "Gene", "1", "0", ".", ",", " ", "-", "X", "ß", "SS", "ﬁ", "fi", ".bam"]


def two_lists(seed):
    """Names made of few pieces, so that many are alike and many clash."""
    rng = np.random.default_rng(seed)
    return [
        list(dict.fromkeys("".join(rng.choice(PIECES, rng.integers(1, 4))) for _ in range(60)))
        for _ in range(2)
    ]


def rung_by_rung(name, wanted, known, lowest):
    """The definition, by brute force."""
    for rung in list(Rung)[: lowest + 1]:
        ours, theirs = (
            [other for other in side if spelling(other, rung) == spelling(name, rung)]
            for side in (wanted, known)
        )
        if len(ours) == len(theirs) == 1:
            return known.index(theirs[0])
    return -1


@pytest.mark.parametrize(
    ("first", "second", "kinds"),
    [
        ("Tumour", "tumour ", (CLASSES, COLUMNS, SAMPLES)),
        ("400.0", "400", (CLASSES, COLUMNS)),
        ("Mu\u0308ller", "M\u00fcller", (CLASSES, COLUMNS, SAMPLES)),
        ("Ctrl.", "ctrl", (CLASSES, COLUMNS)),
        ("Aa", "AA", (COLUMNS, SAMPLES)),
        ("AaBb", "aabb", (COLUMNS, SAMPLES)),
        ("400,50", "400.5", (COLUMNS,)),
        ("1.10", "1.1", (COLUMNS,)),
        ("TCGA-A6 (1)", "TCGA.A6..1.", (SAMPLES,)),
        ("10-0", "X10.0", (SAMPLES,)),
        ("007", "7", (SAMPLES,)),
        ("/data/s1.sorted.bam", "S1_S7_L001", (SAMPLES,)),
        ("2-0", "2", ()),
        ("CD4+", "CD4", ()),
        ("400", "4", ()),
    ],
)
def test_each_kind_of_name_goes_so_far(first, second, kinds):
    for kind in (CLASSES, COLUMNS, SAMPLES):
        assert match_names([first], ["other", second], kind)[0] == (1 if kind in kinds else -1)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("lowest", [Rung.EXACT, CLASSES, COLUMNS])
def test_the_shortcut_agrees_with_going_down_rung_by_rung(lowest, seed):
    wanted, known = two_lists(seed)
    expected = [rung_by_rung(name, wanted, known, lowest) for name in wanted]
    assert match_names(wanted, known, lowest).tolist() == expected


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("lowest", [CLASSES, COLUMNS, SAMPLES])
def test_matches_are_mutual_and_free_of_order_and_keep_equal_names(lowest, seed):
    def pairs(wanted, known):
        places = match_names(wanted, known, lowest)
        return {(name, known[at]) for name, at in zip(wanted, places, strict=True) if at >= 0}

    wanted, known = two_lists(seed)
    found, rng = pairs(wanted, known), np.random.default_rng(seed)
    assert found == {pair[::-1] for pair in pairs(known, wanted)}
    assert found == pairs(rng.permutation(wanted * 2), rng.permutation(known * 2))
    assert found >= {(name, name) for name in wanted if name in known}


@pytest.mark.parametrize("seed", range(10))
def test_one_name_is_found_where_a_list_of_it_is(seed):
    wanted, known = two_lists(seed)
    for find, lowest in ((find_name, COLUMNS), (find_class, CLASSES)):
        for name in wanted:
            at = rung_by_rung(name, [name], known, lowest)
            assert find(name, known) == (None if at < 0 else at)


def test_a_repeated_name_is_found_only_as_written():
    ranks = ["Order", "Class", "Class"]
    assert [find_name(name, ranks) for name in ("Class", "class", "order")] == [1, None, 0]
    assert find_name("order", ranks, exact=True) is None


def test_a_clash_costs_only_the_samples_that_clash(write):
    table = write("gene,a1,A1,b.1,b_1,c.1\nTP53,1,2,3,4,5\nMYC,5,3,9,1,2\n")
    sheet = write("sample,state\nA1,ill\na1,well\nb-1,ill\nc-1,well\n", "sheet.csv")
    assert read(table, samples=sheet).y.tolist() == ["well", "ill", None, None, "well"]
