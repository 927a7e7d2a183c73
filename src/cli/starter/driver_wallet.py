"""Connects the generated tests to the system. This file is yours: mbtgen keeps it.

Run as a program, it is a driver for `mbtgen run`.
"""

from mbtgen_driver import Driver, Refused, serve
from wallet import Wallet


class WalletDriver(Driver):
    def __init__(self) -> None:
        """Gives each test a system of its own, in the spec's initial state."""
        self.wallet = Wallet()

    def deposit(self, amount: int) -> None:
        try:
            self.wallet.deposit(amount)
        except ValueError as error:
            raise Refused from error

    def withdraw(self, amount: int) -> None:
        if not self.wallet.withdraw(amount):
            self.send("declined")

    def balance(self) -> int:
        return self.wallet.balance


if __name__ == "__main__":
    serve(WalletDriver)
