"""Discount codes."""

from dataclasses import dataclass
from datetime import date


@dataclass
class Coupon:
    percent: int
    expires: date
    minimum: int = 0

    def is_expired(self, today: date) -> bool:
        return today > self.expires

    def discount(self, amount: int, today: date) -> int:
        if self.is_expired(today) or amount < self.minimum:
            return 0
        return amount * self.percent // 100
