"""Counts the tests as they run, and words what the ranking did for this run."""

from __future__ import annotations

from typing import Any, Iterator

_TESTS_NAMED = 3


class Tally:
    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._failed: list[str] = []
        self._seconds: dict[str, float] = {}
        self.interrupted = False
        self.recorded: int | None = None
        self.note: str | None = None

    @property
    def ran(self) -> int:
        return len(self._places)

    @property
    def has_failure(self) -> bool:
        return bool(self._failed)

    def count(self, node_id: str, failed: bool, seconds: float) -> None:
        self._places.setdefault(node_id, self.ran + 1)
        self._seconds[node_id] = self._seconds.get(node_id, 0.0) + seconds
        if failed:
            self._failed.append(node_id)

    def lines(self, decision: dict[str, Any], options: Any) -> Iterator[str]:
        if "order" in decision:
            yield from self._ranking_lines(decision, options)
        if self.recorded is not None:
            yield f"recorded the coverage of {self.recorded} of {self.ran} tests"

    def _ranking_lines(self, decision: dict[str, Any], options: Any) -> Iterator[str]:
        ids = decision["ids"]
        carried = _ids_at(decision, "carried")
        total = len(set(ids) - _ids_at(decision, "other_shards") - carried)
        if carried:
            yield f"carried over the results of {len(carried)} of {total + len(carried)} tests"
        elif decision["unchanged"]:
            yield "nothing has changed, so the tests keep pytest's order"
        failed = set(self._failed)
        in_file_order = (ids[index] for index in decision["file_order"])
        place = next((at for at, each in enumerate(in_file_order, 1) if each in failed), None)
        if place is not None:
            # One of the tests that did not run might have failed before it.
            bound = " at the latest" if self.ran < total and place > 1 else ""
            yield (
                f"the first failure came at test {self._places[self._failed[0]]} of {total}; "
                f"in file order it would have come at test {place}{bound}"
            )
        unrun = set(self.left_out(decision, options))
        left_out = len(unrun)
        yield from filter(None, [decision.get("shard_line"), decision.get("subset_line")])
        if left_out:
            if unrun <= _ids_at(decision, "not_chosen"):
                limit = f"--rtp-confidence {options.rtp_confidence:g}"
            elif total - left_out == options.rtp_top or not options.rtp_budget:
                limit = f"--rtp-top {options.rtp_top}"
            else:
                limit = f"the budget of {options.rtp_budget:g}s"
            yield f"{limit} left {left_out} of {total} tests unrun"
            yield from filter(None, [decision.get("unrelated_line")])
            for start, uncleared in decision.get("uncleared_tests", ()):
                named = [each for each in uncleared if each in unrun]
                others = len(named) - _TESTS_NAMED
                if named:
                    more = f" and {others} more" if others > 0 else ""
                    yield start + ", ".join(named[:_TESTS_NAMED]) + more
        yield from decision.get("fallbacks", ())
        if self.note:
            yield self.note

    def left_out(self, decision: dict[str, Any], options: Any) -> list[str]:
        """The ids of the tests that a limit kept from running."""
        if "order" not in decision:
            return []
        ids = decision["ids"]
        clock_decided = options.rtp_budget and self.ran > 0 and not self.interrupted
        chosen = self._places if clock_decided else {ids[index] for index in decision["order"]}
        others = _ids_at(decision, "other_shards") | _ids_at(decision, "carried")
        return [each for each in dict.fromkeys(ids) if each not in chosen and each not in others]

    def carried(self, decision: dict[str, Any]) -> list[str]:
        """The ids of the tests whose last results still hold."""
        return sorted(_ids_at(decision, "carried"))

    def is_partial(self, decision: dict[str, Any], options: Any) -> bool:
        """Whether tests were left out, carried over, or left to other shards."""
        is_spared = decision.get("other_shards") or decision.get("carried")
        return bool(is_spared or self.left_out(decision, options))

    def observed(self, decision: dict[str, Any]) -> list[tuple[str, bool, bool, float]]:
        """For each test that ran: its id, whether it was chosen, whether it failed, its time."""
        not_chosen, failed = _ids_at(decision, "not_chosen"), set(self._failed)
        times = self._seconds.items()
        return [(each, each not in not_chosen, each in failed, time) for each, time in times]


def _ids_at(decision: dict[str, Any], key: str) -> set[str]:
    return {decision["ids"][index] for index in decision.get(key, ())}


def visible(text: str) -> str:
    """The text with the characters that could steer a terminal spelt out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
