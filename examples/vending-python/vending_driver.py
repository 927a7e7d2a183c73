"""Drives machine.py as `specs/vending.spec` describes it."""

from machine import COIN_CENTS, Credited, CreditTooLow, Dispensed, Event, Machine, Product
from mbtgen_driver import Driver, serve


class VendingDriver(Driver):
    def __init__(self) -> None:
        self.machine = Machine(self._report)

    def insert_coin(self) -> None:
        self.machine.drop(COIN_CENTS)

    def select_drink(self, drink: Product) -> None:
        try:
            self.machine.press(drink)
        except CreditTooLow:
            self.send("notEnoughMoney")

    def _report(self, event: Event) -> None:
        if isinstance(event, Credited):
            self.send("acceptCoin")
        elif isinstance(event, Dispensed):
            self.send("giveDrink", drink=event.product)
        else:
            self.send("giveChange", amount=event.cents // COIN_CENTS)


if __name__ == "__main__":
    serve(VendingDriver)
