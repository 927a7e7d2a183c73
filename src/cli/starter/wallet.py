class Wallet:
    """The system under test."""

    def __init__(self) -> None:
        self.balance = 0

    def deposit(self, amount: int) -> None:
        if not 1 <= amount <= 1000:
            raise ValueError("a deposit is from 1 to 1000")
        self.balance += amount

    def withdraw(self, amount: int) -> bool:
        is_covered = amount <= self.balance
        if is_covered:
            self.balance -= amount
        return is_covered
