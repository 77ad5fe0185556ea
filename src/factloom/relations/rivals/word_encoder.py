"""Word vectors as an encoder of no layers, so that PCNN shares the loop and the saved format."""

from pathlib import Path

from factloom.corpus.word_vectors import locate, read_vectors
from factloom.files import replacing_folder, sha256
from factloom.learning import hub
from factloom.locks import holding
from factloom.project import user_cache

_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"[unused{n}]" for n in range(1, 5)))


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
    import torch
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
