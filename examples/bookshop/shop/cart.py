"""What a customer is about to buy."""

from .catalog import Book


class Cart:
    max_copies = 20

    def __init__(self) -> None:
        self.copies: dict[Book, int] = {}

    def add(self, book: Book, copies: int = 1) -> None:
        wanted = self.copies.get(book, 0) + copies
        if wanted > self.max_copies:
            raise ValueError("too many copies of one book")
        self.copies[book] = wanted

    def remove(self, book: Book) -> None:
        del self.copies[book]

    def subtotal(self) -> int:
        return sum(book.price * copies for book, copies in self.copies.items())

    def weight(self) -> int:
        return sum(book.grams * copies for book, copies in self.copies.items())
