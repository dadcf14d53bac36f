from datetime import date

import pytest

from shop.cart import Cart
from shop.catalog import Book, Catalog


@pytest.fixture
def today():
    return date(2025, 3, 14)


@pytest.fixture
def novel():
    return Book("9780000000002", "The Long Harbour", 1200)


@pytest.fixture
def atlas():
    return Book("9780000000019", "Atlas of Harbour Towns", 3500, grams=2400)


@pytest.fixture
def catalog(novel, atlas):
    return Catalog([novel, atlas])


@pytest.fixture
def cart(novel):
    cart = Cart()
    cart.add(novel)
    return cart
