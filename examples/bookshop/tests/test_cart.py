import pytest

from shop.cart import Cart


def test_a_new_cart_costs_nothing():
    assert Cart().subtotal() == 0


def test_adding_a_book_again_adds_a_copy(cart, novel):
    cart.add(novel)
    assert cart.copies == {novel: 2}


def test_too_many_copies_are_refused(cart, novel):
    with pytest.raises(ValueError, match="too many copies"):
        cart.add(novel, copies=20)


def test_remove(cart, novel):
    cart.remove(novel)
    assert not cart.copies


def test_subtotal_counts_copies(cart, atlas):
    cart.add(atlas, copies=2)
    assert cart.subtotal() == 8200


def test_weight_counts_copies(cart, novel):
    cart.add(novel, copies=2)
    assert cart.weight() == 1200
