"""Text to token ids. A user's text never becomes a special token."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from tokenizers import Tokenizer

from factloom.errors import InputError
from factloom.files import read_json, write_json
from factloom.learning import hub, saved

Offsets = list[tuple[int, int]]


@dataclass(frozen=True)
class SpecialIds:
    start: int
    separator: int
    pad: int
    unknown: int
    markers: list[int]  # head start, head end, tail start, tail end
    mask: int | None = None

    @property
    def blank(self) -> int:
        """What stands for a word that is hidden from the model."""
        return self.unknown if self.mask is None else self.mask


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer, special: SpecialIds) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        self._tokenizer = tokenizer
        self.special = special
        self._reserved = frozenset(
            [special.start, special.separator, special.pad, *special.markers]
        )

    @classmethod
    def of_encoder(cls, name: str, revision: str | None = None) -> Self:
        from transformers import AutoTokenizer

        with hub.pretrained(name, revision) as folder:
            source = AutoTokenizer.from_pretrained(folder, revision=revision)
        start = _first(source.cls_token_id, source.bos_token_id)
        separator = _first(source.sep_token_id, source.eos_token_id)
        if start is None or separator is None or not hasattr(source, "backend_tokenizer"):
            raise InputError(
                f"the encoder {name!r} has no fast tokenizer with start and separator tokens. "
                "Choose a BERT-like encoder."
            )
        tokenizer = source.backend_tokenizer
        markers: list = [tokenizer.token_to_id(f"[unused{number}]") for number in range(1, 5)]
        if None in markers:  # then they get new rows, past the end of the vocabulary
            markers = [len(source) + number for number in range(4)]
        pad = _first(source.pad_token_id, separator)
        unknown = _first(source.unk_token_id, pad)
        assert pad is not None
        assert unknown is not None
        special = SpecialIds(start, separator, pad, unknown, markers, source.mask_token_id)
        return cls(tokenizer, special)

    def with_unused_markers(self, first: int) -> Self:
        """The markers as [unusedFIRST] and the three after it."""
        markers: list = [self._tokenizer.token_to_id(f"[unused{first + n}]") for n in range(4)]
        if None in markers:
            raise InputError(f"the encoder has no [unused{first}] to [unused{first + 3}] tokens.")
        return type(self)(self._tokenizer, replace(self.special, markers=markers))

    @property
    def is_multilingual(self) -> bool:
        return len(self) >= 100_000  # the English encoders have half as many word pieces, or fewer

    def __len__(self) -> int:
        return self._tokenizer.get_vocab_size()

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [self._plain(encoding.ids) for encoding in encodings]

    def encode_with_offsets(self, texts: Sequence[str]) -> list[tuple[list[int], Offsets]]:
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        return [(self._plain(encoding.ids), encoding.offsets) for encoding in encodings]

    def encode_pairs(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[list[int], list[int]]]:
        """The ids and segments of two texts, joined by the tokenizer's own special tokens."""
        encoded = []
        for each in self._tokenizer.encode_batch(pairs):
            ids = zip(each.ids, self._plain(each.ids), each.sequence_ids, strict=True)
            encoded.append(([a if text is None else b for a, b, text in ids], each.type_ids))
        return encoded

    def _plain(self, ids: list[int]) -> list[int]:
        # A SentencePiece model holds "</s>" as an ordinary piece, so text can still produce it.
        if self._reserved.isdisjoint(ids):
            return ids
        return [self.special.unknown if token in self._reserved else token for token in ids]

    def save(self, folder: Path) -> None:
        (folder / saved.TOKENIZER).write_text(self._tokenizer.to_str(), encoding="utf-8")
        write_json(folder / saved.SPECIAL_IDS, asdict(self.special))

    @classmethod
    def load(cls, folder: Path, stock: tuple[str, str | None] | None = None) -> Self:
        """A folder without a tokenizer takes that of the `stock` encoder, by name and revision."""
        special = SpecialIds(**read_json(folder / saved.SPECIAL_IDS))
        if stock is None or (folder / saved.TOKENIZER).exists():
            return cls(Tokenizer.from_buffer((folder / saved.TOKENIZER).read_bytes()), special)
        name, revision = stock
        if not (path := Path(hub.locate(name, revision), hub.TOKENIZER)).is_file():
            return cls(cls.of_encoder(name, revision)._tokenizer, special)
        with hub.loading(name):
            return cls(Tokenizer.from_buffer(path.read_bytes()), special)


def _first(preferred: int | None, other: int | None) -> int | None:
    return other if preferred is None else preferred
