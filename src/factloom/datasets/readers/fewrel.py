"""FewRel files: one object that lists each relation's sentences, with the tokens of each name."""

from itertools import product
from typing import Any

from factloom.datasets.readers import spans
from factloom.datasets.readers.opennre import OpenNreParser
from factloom.datasets.records import RelationExample
from factloom.io import fields
from factloom.io.fields import shown
from factloom.io.rows import BadRow, Rows

_ENTITY = "A FewRel entity is [name, id, [[token, token, ...], ...]]."
_MAX_PLACES = 30  # of one name, that are weighed against the other's


def is_sentence(item: Any) -> bool:
    return isinstance(item, dict) and "tokens" in item and isinstance(item.get("h"), list)


def is_file(record: dict[str, Any]) -> bool:
    return any(
        isinstance(items, list) and any(map(is_sentence, items)) for items in record.values()
    )


def sentences(records: Rows) -> Rows:
    """Each sentence with its relation, at the line where the object opens."""
    for line, record in records:
        if not isinstance(record, dict) or "tokens" in record:
            yield line, record
            continue
        for relation, items in record.items():
            for item in items if isinstance(items, list) else [items]:
                yield line, item | {"relation": relation} if isinstance(item, dict) else item


class FewRelParser(OpenNreParser):
    def parse(self, row: Any, line: int) -> list[RelationExample]:
        row = fields.mapping(row, "the sentence")
        tokens = fields.required(row, "tokens", "List its words.", "the sentence")
        heads, tails = (_entities(fields.required(row, key, _ENTITY), key) for key in "ht")
        head, tail = min(product(heads, tails), key=_distance)
        plain = {"token": tokens, "h": head, "t": tail, "relation": row.get("relation")}
        return super().parse(plain, line)


def _entities(value: Any, key: str) -> list[dict[str, Any]]:
    """An entity in OpenNRE's form, at each of its places."""
    try:
        name, entity_id, places = value
        ends = [spans.offsets([at[0], at[-1]], f'"{key}"') for at in places[:_MAX_PLACES]]
    except (TypeError, ValueError, LookupError):
        ends = []
    if not ends:
        raise BadRow(f'"{key}" is {shown(value)}. {_ENTITY}')
    return [{"id": entity_id or name, "pos": (first, last + 1)} for first, last in ends]


def _distance(pair: tuple[dict[str, Any], dict[str, Any]]) -> tuple[bool, int]:
    distance = spans.gap(pair[0]["pos"], pair[1]["pos"])
    return distance < 0, distance
