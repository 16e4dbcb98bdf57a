"""A shopping cart."""

import logging

log = logging.getLogger(__name__)


def add(cart: dict[str, int], item: str, count: int) -> None:
    if count < 1:
        print("refused a count of", count)
        return
    cart[item] = cart.get(item, 0) + count


def total(cart: dict[str, int], prices: dict[str, int]) -> int:
    return sum(prices[item] * count for item, count in cart.items())


def remove(cart: dict[str, int], item: str) -> None:
    if cart.pop(item, None) is None:
        print("not in the cart:", item)
