def total(prices, member):
    amount = sum(prices)
    if member:
        amount -= 1
    return amount


class Receipt:
    def __init__(self, lines):
        self.lines = lines

    def text(self):
        return "\n".join(self.lines)
