import pytest

from shop.cart import Cart
from shop.coupons import Coupon
from shop.orders import Order, checkout, format_money, render_receipt


def test_empty_cart_cannot_be_bought(today):
    with pytest.raises(ValueError, match="empty"):
        checkout(Cart(), "DE", today)


def test_total_includes_postage(cart, today):
    assert checkout(cart, "FR", today).total == 1890


def test_coupon_lowers_only_the_goods(cart, today):
    assert checkout(cart, "DE", today, Coupon(25, today)) == Order(900, 390)


def test_format_money():
    assert format_money(1205) == "12.05 EUR"


def test_customer_sees_what_to_pay():
    assert render_receipt(Order(1200, 390)).endswith("Amount due: 15.90 EUR\n")
