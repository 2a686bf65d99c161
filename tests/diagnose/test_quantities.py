import re
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpurepro.capturing.fields import QUANTITY_FORM, amounts
from gpurepro.model.fields import quantity


@pytest.mark.parametrize(
    ("written", "amount"),
    [
        *(("1e3", 1000), ("12e6", 12_000_000), ("100u", Fraction(1, 10_000)), (".5", Fraction(1, 2))),
        *(("250m", Fraction(1, 4)), ("2Gi", 2 << 30), ("1Ei", 1 << 60), ("+1k", 1000), (8, 8), (0.1, Fraction(1, 10))),
        ("1e-999999", Fraction(1, 10**9)),
    ],
)
def test_a_quantity_is_read_as_kubernetes_reads_it(written, amount):
    assert quantity(written) == amount


@pytest.mark.parametrize("written", [".5", "5.", "+1k", "1E3", "1e-3", "1.5E+2", "2Gi", "1E", "100u", 8])
def test_a_capture_reads_it_the_same(written):
    assert amounts({"cpu": written}) == {"cpu": quantity(written)}


@given(st.from_regex(re.compile(QUANTITY_FORM, re.ASCII), fullmatch=True))
def test_a_capture_reads_every_quantity_that_it_lets_through(written):
    assert amounts({"cpu": written})["cpu"] >= 0


@pytest.mark.parametrize(
    "written", [None, True, [], "", "***HIDDEN***", "1mi", "NaN", "inf", "1e999999999", "9" * 5000]
)
def test_what_is_no_quantity_counts_as_none(written):
    assert quantity(written) == 0


@given(st.text("0123456789.eE+-mKiNasn", max_size=14))
def test_any_text_gives_a_number_of_a_size_that_kubernetes_has(written):
    assert abs(quantity(written)) <= 2**63
