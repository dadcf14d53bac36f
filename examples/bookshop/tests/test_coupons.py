from datetime import timedelta

from shop.coupons import Coupon


def test_discount_rounds_down(today):
    assert Coupon(10, today).discount(1299, today) == 129


def test_valid_on_its_last_day(today):
    assert not Coupon(10, today).is_expired(today)


def test_expired_coupon_gives_nothing(today):
    assert Coupon(10, today - timedelta(days=1)).discount(1000, today) == 0


def test_minimum_amount(today):
    coupon = Coupon(50, today, minimum=2000)
    assert (coupon.discount(1999, today), coupon.discount(2000, today)) == (0, 1000)
