"""A drink machine that counts in cents. `specs/vending.spec` says what it must do."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Union

COIN_CENTS = 50


class Product(Enum):
    WATER = "water"
    COKE = "coke"


PRICE_CENTS = {Product.WATER: 50, Product.COKE: 100}


@dataclass(frozen=True)
class Credited:
    cents: int


@dataclass(frozen=True)
class Dispensed:
    product: Product


@dataclass(frozen=True)
class Refunded:
    cents: int


Event = Union[Credited, Dispensed, Refunded]


class CreditTooLow(Exception):
    pass


class Machine:
    def __init__(self, notify: Callable[[Event], None]) -> None:
        self._notify = notify
        self._escrow: list[int] = []

    def drop(self, cents: int) -> None:
        self._escrow.append(cents)
        self._notify(Credited(cents))

    def press(self, product: Product) -> None:
        credit, price = sum(self._escrow), PRICE_CENTS[product]
        if credit < price:
            raise CreditTooLow(f"insert {price - credit} cents more")
        self._escrow.clear()
        print(f"sold {product.value} for {price} cents")
        self._notify(Dispensed(product))
        if credit > price:
            self._notify(Refunded(credit - price))
