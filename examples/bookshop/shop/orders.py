"""From a cart to an order and its receipt."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from string import Template
from typing import Optional

from .cart import Cart
from .coupons import Coupon
from .shipping import shipping_cost


@dataclass
class Order:
    goods: int
    postage: int

    @property
    def total(self) -> int:
        return self.goods + self.postage


def checkout(cart: Cart, country: str, today: date, coupon: Optional[Coupon] = None) -> Order:
    if not cart.copies:
        raise ValueError("the cart is empty")
    goods = cart.subtotal()
    if coupon:
        goods -= coupon.discount(goods, today)
    return Order(goods, shipping_cost(cart, country))


def format_money(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02} EUR"


def render_receipt(order: Order) -> str:
    template = Template((Path(__file__).parent / "templates" / "receipt.txt").read_text())
    return template.substitute(postage=format_money(order.postage), total=format_money(order.total))
