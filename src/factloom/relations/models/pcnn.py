"""PCNN with attention (Zeng et al., 2015). Its word vectors are an encoder of no layers."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from factloom.datasets.word_vectors import locate, read_vectors
from factloom.errors import about
from factloom.files import replacing_folder, sha256
from factloom.learning import hub
from factloom.learning.batching import Example
from factloom.locks import holding
from factloom.project import user_cache
from factloom.relations.models.aggregation import Att
from factloom.relations.models.rival import marker_spans
from factloom.settings.relations import RelationSettings

_FILTERS, _POSITION_WIDTH, _FARTHEST = 230, 5, 60
_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"[unused{n}]" for n in range(1, 5)))


class Pcnn(Att):
    fits_head_first = False

    @staticmethod
    def encoder_source(settings: RelationSettings) -> str:
        with about(f"`encoder`, which for {settings.architecture} names word vectors"):
            return word_encoder(settings.encoder)

    def pooling(self, width: int) -> nn.Module:
        return Piecewise(width, self.vocabulary.special.markers)


class Piecewise(nn.Module):
    """A convolution, and its maximum before, between and after the two entities."""

    def __init__(self, width: int, markers: list[int]) -> None:
        super().__init__()
        self.markers, self.width = markers, 3 * _FILTERS
        self.distances = nn.ModuleList(
            nn.Embedding(2 * _FARTHEST + 1, _POSITION_WIDTH) for _ in range(2)
        )
        self.convolution = nn.Conv1d(width + 2 * _POSITION_WIDTH, _FILTERS, 3, padding=1)
        self.dropout = nn.Dropout(0.5)

    def forward(self, hidden: Tensor, sentences: Sequence[Example]) -> Tensor:
        starts = marker_spans(sentences, self.markers, hidden)[..., :1]  # (sentences, 2, 1)
        steps = torch.arange(hidden.shape[1], device=hidden.device)
        filled = steps < torch.tensor([len(s) for s in sentences], device=hidden.device)[:, None]
        distances = (steps - starts).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        places = [table(distances[:, role]) for role, table in enumerate(self.distances)]
        inputs = torch.cat([hidden, *places], dim=-1) * filled.unsqueeze(-1)
        features = self.convolution(inputs.mT)  # (sentences, filters, length)
        piece = torch.where(filled, (steps > starts).sum(dim=1), -1)[:, None]
        pooled = [features.masked_fill(piece != n, -torch.inf).amax(dim=-1) for n in range(3)]
        return self.dropout(torch.cat(pooled, dim=-1).tanh())


def word_encoder(vectors: str) -> str:
    """A Hugging Face folder made from a catalog name or a GloVe-format file."""
    source = locate(vectors)
    folder = user_cache() / "word-encoders" / sha256(source)
    with holding(folder.with_suffix(".lock"), "Waiting for the word vectors to be converted."):
        if not folder.exists():
            with replacing_folder(folder) as scratch, hub.quietly():
                _convert(source, scratch)
    return str(folder)


def _convert(source: Path, folder: Path) -> None:
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    vectors = read_vectors(source)
    words = [*_SPECIAL, *(word for word in vectors.rows if word not in _SPECIAL)]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    if all(word == word.lower() for word in vectors.rows):
        tokenizer.normalizer = normalizers.Lowercase()
    roles = ("pad_token", "unk_token", "cls_token", "sep_token", "mask_token")
    named = dict(zip(roles, _SPECIAL, strict=False))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **named).save_pretrained(folder)

    sizes = {"vocab_size": len(words), "hidden_size": vectors.table.shape[1]}
    config = BertConfig.from_dict(sizes | {"num_hidden_layers": 0, "num_attention_heads": 1})
    with torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(0)
        model = BertModel(config)
        known = vectors.table[[vectors.rows[word] for word in words[len(_SPECIAL) :]]]
        table = model.embeddings.word_embeddings.weight.normal_(std=float(known.std()))
        table[len(_SPECIAL) :] = torch.from_numpy(known)
        model.embeddings.position_embeddings.weight.zero_()
    model.save_pretrained(folder)
