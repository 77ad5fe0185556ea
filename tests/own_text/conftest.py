import pytest

TAGS = {"Mira": "B-PER", "Tom": "B-PER", "Osk": "I-PER", "Tellby": "B-ORG", "Varnholt": "B-LOC"}


@pytest.fixture(scope="session")
def tagger(tmp_path_factory):
    """A miniature BERT that reads 30 tokens at once, with weights set to tag the words of TAGS."""
    import torch
    from transformers import BertConfig, BertForTokenClassification, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *TAGS]
    labels = ["O", *sorted(set(TAGS.values()))]
    sizes = {"hidden_size": 8, "num_hidden_layers": 0, "num_attention_heads": 1}
    config = BertConfig(
        vocab_size=len(words), max_position_embeddings=32, id2label=dict(enumerate(labels)), **sizes
    )
    torch.manual_seed(0)
    model, folder = BertForTokenClassification(config), tmp_path_factory.mktemp("ner")
    tags = [labels.index(TAGS.get(word, "O")) for word in words]
    model.bert.embeddings.word_embeddings.weight.data = torch.eye(8)[tags]
    model.classifier.weight.data = torch.eye(8)[: len(labels)]
    model.save_pretrained(folder)
    vocabulary = {word: n for n, word in enumerate(words)}
    BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    return str(folder)
