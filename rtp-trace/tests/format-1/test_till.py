import os
import time

import till


def test_guest():
    assert till.total([2, 3], False) == 5


def test_member():
    assert till.total([2, 3], True) == 4


def test_receipt():
    time.sleep(0.2)
    assert till.Receipt(["tea"]).text() == "tea"
    assert "JAMMED" not in os.environ
