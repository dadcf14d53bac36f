import pytest

from shop.shipping import shipping_cost


@pytest.mark.parametrize(("country", "cost"), [("DE", 390), ("FR", 690), ("US", 1490)])
def test_rates(cart, country, cost):
    assert shipping_cost(cart, country) == cost


def test_unknown_country(cart):
    with pytest.raises(ValueError, match="do not ship"):
        shipping_cost(cart, "AQ")


def test_free_shipping_at_home(cart, atlas):
    cart.add(atlas)
    assert shipping_cost(cart, "DE") == 0


def test_heavy_parcels_cost_more(cart, atlas):
    cart.add(atlas)
    assert shipping_cost(cart, "FR") == 1035
