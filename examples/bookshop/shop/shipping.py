"""Postage."""

from .cart import Cart

FREE_SHIPPING_FROM = 4000
RATES = {"DE": 390, "FR": 690, "US": 1490}
HEAVY_GRAMS = 2000


def shipping_cost(cart: Cart, country: str) -> int:
    if country not in RATES:
        raise ValueError(f"we do not ship to {country}")
    if country == "DE" and cart.subtotal() >= FREE_SHIPPING_FROM:
        return 0
    cost = RATES[country]
    if cart.weight() > HEAVY_GRAMS:
        cost += cost // 2
    return cost
