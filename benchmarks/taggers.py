"""Train small Stanza models from Universal Dependencies treebanks, where the published ones are
out of reach. A treebank whose last column has `ner=` tags also gives an entity tagger."""

import argparse
import json
import logging
import tempfile
from pathlib import Path

from stanza.models import lemmatizer, mwt_expander, ner_tagger, parser, tagger, tokenizer
from stanza.utils.conll import CoNLL

_CHECKED = 40  # the sentences on which Stanza's trainers choose a checkpoint


def _flags(**values: object) -> list[str]:
    named = ([f"--{key}"] + ([] if v is True else [str(v)]) for key, v in values.items())
    return [part for flag in named for part in flag]


def _write_tokenizer_data(conllu: Path) -> None:
    """The text, a label for each of its characters, and the multi-word tokens."""
    texts, labels, compounds = [], [], {}
    for sentence in CoNLL.conll2doc(conllu).sentences:
        text = marks = ""
        for token in sentence.tokens:
            is_last, is_compound = token is sentence.tokens[-1], len(token.words) > 1
            space = "" if is_last else token.spaces_after[:1]
            text += token.text + space
            marks += "0" * (len(token.text) - 1) + str(1 + is_last + 2 * is_compound)
            marks += "0" * len(space)
            if is_compound:
                compounds[token.text] = [word.text for word in token.words]
        texts.append(text)
        labels.append(marks)
    for suffix, lines in ((".txt", texts), (".labels", labels)):
        conllu.with_suffix(suffix).write_text("\n\n".join(lines) + "\n\n", encoding="utf-8")
    conllu.with_suffix(".mwt").write_text(json.dumps([[item, 1] for item in compounds.items()]))


def _write_entity_data(conllu: Path) -> None:
    sentences = CoNLL.conll2doc(conllu).sentences
    rows = [[{"text": t.text, "ner": t.ner or "O"} for t in s.tokens] for s in sentences]
    conllu.with_suffix(".json").write_text(json.dumps(rows))


def train(language: str, treebank: str, out: Path, steps: int, width: int) -> None:
    """Add one language's models to the Stanza folder `out`."""
    logging.getLogger("stanza").setLevel(logging.ERROR)
    blocks = [block + "\n\n" for block in treebank.strip().split("\n\n")]
    with tempfile.TemporaryDirectory() as scratch:
        data, dev, guess = (Path(scratch) / f"{name}.conllu" for name in ("train", "dev", "guess"))
        for path, chosen in ((data, blocks), (dev, blocks[:_CHECKED])):
            path.write_text("".join(chosen), encoding="utf-8")
            _write_tokenizer_data(path)
            _write_entity_data(path)
        # The tokenizer's trainer drops longer sentences, and fails if it drops the first.
        sentences = data.with_suffix(".txt").read_text(encoding="utf-8").split("\n\n")
        longest = max(len(sentences[0]), min(250, max(map(len, sentences)))) + 1
        files = _flags(train_file=data, eval_file=dev, output_file=guess)
        network = _flags(no_pretrain=True, hidden_dim=width, num_layers=1, dropout=0.2)
        network += _flags(max_steps=steps, eval_interval=steps // 2, optim="adam", lr=0.01)
        words = _flags(
            deep_biaff_hidden_dim=width, word_cutoff=1, word_dropout=0.1, no_second_optim=True
        )
        letters = _flags(char_hidden_dim=width, char_emb_dim=24, transformed_dim=width)
        jobs = {
            "tokenize": (
                tokenizer.main,
                _flags(txt_file=data.with_suffix(".txt"), label_file=data.with_suffix(".labels"))
                + _flags(dev_txt_file=dev.with_suffix(".txt"), dev_conll_gold=dev, conll_file=guess)
                + _flags(dev_label_file=dev.with_suffix(".labels"), hidden_dim=width // 2, lr0=0.01)
                + _flags(mwt_json_file=data.with_suffix(".mwt"), steps=steps, eval_steps=steps // 2)
                + _flags(
                    batch_size=8, max_seqlen=longest, dropout=0.1, unit_dropout=0.05, lang=language
                ),
            ),
            "pos": (tagger.main, files + network + words + letters + _flags(batch_size=24)),
            "lemma": (lemmatizer.main, files + _flags(dict_only=True)),
            "depparse": (
                parser.main,
                files
                + network
                + words
                + _flags(no_char=True, batch_size=500, no_checkpoint=True)
                + _flags(no_xpos=True, no_ufeats=True),
            ),
        }
        if json.loads(data.with_suffix(".mwt").read_text()):
            jobs["mwt"] = (mwt_expander.main, files + _flags(gold_file=dev, dict_only=True))
        if "ner=" in treebank:
            tagged = _flags(
                train_file=data.with_suffix(".json"), eval_file=dev.with_suffix(".json")
            )
            jobs["ner"] = (ner_tagger.main, tagged + network + _flags(no_char=True))
        for name, (main, flags) in jobs.items():
            place = _flags(save_dir=out / language / name, save_name="own.pt")
            main(flags + place + _flags(shorthand=f"{language}_own"))
    index = out / "resources.json"
    resources = json.loads(index.read_text()) if index.exists() else {}
    offered = {"lang_name": language, "packages": {"default": dict.fromkeys(jobs, "own")}}
    index.write_text(json.dumps(resources | {language: offered | {n: {"own": {}} for n in jobs}}))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("language", help="a code such as en")
    options.add_argument("treebanks", nargs="+", type=Path, help="CoNLL-U files")
    options.add_argument("-o", "--output", type=Path, required=True, help="the `taggers` folder")
    options.add_argument("--steps", type=int, default=300)
    options.add_argument("--width", type=int, default=64)
    given = options.parse_args()
    texts = (path.read_text(encoding="utf-8").strip() for path in given.treebanks)
    train(given.language, "\n\n".join(texts), given.output, given.steps, given.width)


if __name__ == "__main__":
    main()
