"""The books on offer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Book:
    isbn: str
    title: str
    price: int
    grams: int = 400


def normalize_isbn(text: str) -> str:
    digits = text.replace("-", "").replace(" ", "")
    if len(digits) != 13 or not digits.isdigit():
        raise ValueError(f"not an ISBN-13: {text}")
    return digits


class Catalog:
    def __init__(self, books: "list[Book]") -> None:
        self._books = {book.isbn: book for book in books}

    def find(self, isbn: str) -> Book:
        return self._books[normalize_isbn(isbn)]

    def search(self, words: str) -> "list[Book]":
        wanted = words.lower().split()
        found = [
            book
            for book in self._books.values()
            if all(word in book.title.lower() for word in wanted)
        ]
        return sorted(found, key=lambda book: book.title)
