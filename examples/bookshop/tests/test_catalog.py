import pytest

from shop.catalog import normalize_isbn


@pytest.mark.parametrize("text", ["9780000000002", "978-0-00-000000-2", "978 0 00 000000 2"])
def test_isbn_spellings(text):
    assert normalize_isbn(text) == "9780000000002"


@pytest.mark.parametrize("text", ["", "123", "978000000000X"])
def test_bad_isbn(text):
    with pytest.raises(ValueError, match="not an ISBN"):
        normalize_isbn(text)


def test_find(catalog, novel):
    assert catalog.find("978-0-00-000000-2") == novel


class TestSearch:
    def test_ignores_case(self, catalog, novel):
        assert catalog.search("LONG") == [novel]

    def test_needs_every_word(self, catalog):
        assert catalog.search("long atlas") == []

    def test_sorts_by_title(self, catalog, novel, atlas):
        assert catalog.search("harbour") == [atlas, novel]
