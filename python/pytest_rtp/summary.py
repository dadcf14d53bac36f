"""Counts the tests as they run, and words what the ranking did for this run."""

from __future__ import annotations

from typing import Any, Iterator


class Tally:
    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._failed: list[str] = []
        self.interrupted = False
        self.recorded: int | None = None

    @property
    def ran(self) -> int:
        return len(self._places)

    def count(self, node_id: str, failed: bool) -> None:
        self._places.setdefault(node_id, self.ran + 1)
        if failed:
            self._failed.append(node_id)

    def lines(self, decision: dict[str, Any], options: Any) -> Iterator[str]:
        if "order" in decision:
            yield from self._ranking_lines(decision, options)
        if self.recorded is not None:
            yield f"recorded the coverage of {self.recorded} of {self.ran} tests"

    def _ranking_lines(self, decision: dict[str, Any], options: Any) -> Iterator[str]:
        ids, planned = decision["ids"], len(decision["order"])
        total = len(set(ids))
        if decision["unchanged"]:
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
        out_of_time = options.rtp_budget and 0 < self.ran < planned and not self.interrupted
        chosen = self.ran if out_of_time else planned
        if chosen < total:
            by_top = chosen == options.rtp_top or not options.rtp_budget
            limit = (
                f"--rtp-top {options.rtp_top}"
                if by_top
                else f"the budget of {options.rtp_budget:g}s"
            )
            yield f"{limit} left {total - chosen} of {total} tests unrun"
