"""Miniature encoders with random weights, saved as Hugging Face folders."""

import json
from pathlib import Path

import factloom

SAMPLE = Path(factloom.__file__).parent / "sample"


def sample_rows(name, split):
    lines = (SAMPLE / name / f"{split}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def _words():
    from tokenizers.pre_tokenizers import BertPreTokenizer

    texts = [row["text"] for row in sample_rows("sample_en", "train")]
    texts += [text for row in sample_rows("sample_events", "train") for text in row["sentences"]]
    words = {
        word for text in texts for word, _ in BertPreTokenizer().pre_tokenize_str(text.lower())
    }
    return sorted(words), sorted({*"".join(words), *"[]<>/0123456789"})


def _word_pieces():
    from transformers import BertTokenizer

    words, letters = _words()
    special = ["[PAD]", *(f"[unused{n}]" for n in range(5)), "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces = dict.fromkeys([*special, *words, *letters, *(f"##{letter}" for letter in letters)])
    return BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)})


def _sentence_pieces():
    from transformers import XLMRobertaTokenizer

    words, letters = _words()
    special = [(piece, 0.0) for piece in ("<s>", "<pad>", "</s>", "<unk>")]
    pieces = [(f"▁{word}", -5.0) for word in words] + [(piece, -9.0) for piece in ["▁", *letters]]
    return XLMRobertaTokenizer(vocab=[*special, *pieces, ("<mask>", 0.0)])


def make(folder, model_type, dropout=0.1, **more):
    import torch
    from transformers import AutoConfig, AutoModel

    tokenizer = _sentence_pieces() if model_type == "xlm-roberta" else _word_pieces()
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = AutoConfig.for_model(
        model_type,
        vocab_size=len(tokenizer),
        intermediate_size=64,
        max_position_embeddings=514 if model_type == "xlm-roberta" else 512,
        hidden_dropout_prob=dropout,
        attention_probs_dropout_prob=dropout,
        pad_token_id=tokenizer.pad_token_id,
        **sizes | more,
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def make_translator(folder):
    """A T5 that writes a few random words."""
    import torch
    from transformers import T5Config, T5ForConditionalGeneration

    tokenizer = _word_pieces()
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=len(tokenizer), decoder_start_token_id=20, **sizes)
    torch.manual_seed(0)
    T5ForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
