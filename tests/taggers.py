"""Miniature Stanza models, trained on a few model-written sentences."""

# A word is FORM/LEMMA/UPOS/HEAD/LABEL and perhaps /NER; FORM=n makes one token of the next n words.
SENTENCES = {
    "en": [
        "Police/police/NOUN/2/nsubj arrested/arrest/VERB/0/root Mira/Mira/PROPN/2/obj/B-PERSON "
        "Osk/Osk/PROPN/3/flat/E-PERSON in/in/ADP/6/case Varnholt/Varnholt/PROPN/2/obl/S-GPE "
        "././PUNCT/2/punct",
        "The/the/DET/2/det police/police/NOUN/3/nsubj arrest/arrest/VERB/0/root "
        "two/two/NUM/5/nummod workers/_/NOUN/3/obj ././PUNCT/3/punct",
        "Workers/worker/NOUN/2/nsubj gonna=2 gon/go/VERB/0/root na/to/PART/4/mark "
        "strike/strike/VERB/2/xcomp ././PUNCT/2/punct",
    ],
    "es": [
        "Mira/Mira/PROPN/2/nsubj/S-PER salió/salir/VERB/0/root del=2 de/de/ADP/5/case "
        "el/el/DET/5/det puerto/puerto/NOUN/2/obl de/de/ADP/7/case "
        "Varnholt/Varnholt/PROPN/5/nmod/S-LOC ././PUNCT/2/punct",
        "Un/uno/DET/2/det barco/barco/NOUN/3/nsubj llegó/llegar/VERB/0/root ././PUNCT/3/punct",
    ],
    "pt": [
        "Mira/Mira/PROPN/3/nsubj Osk/Osk/PROPN/1/flat quer/querer/VERB/0/root vê-la=2 "
        "ver/ver/VERB/3/xcomp a/a/PRON/4/obj ././PUNCT/3/punct",
        "Um/um/DET/2/det navio/navio/NOUN/3/nsubj chegou/chegar/VERB/0/root ././PUNCT/3/punct",
    ],
}


def conllu(sentence):
    lines, number = [], 0
    for item in sentence.split():
        if "=" in item:
            form, count = item.split("=")
            lines.append(f"{number + 1}-{number + int(count)}\t{form}" + "\t_" * 8)
            continue
        form, lemma, tag, head, label, *entity = item.split("/")
        number += 1
        last = f"ner={entity[0]}" if entity else "_"
        lines.append("\t".join([str(number), form, lemma, tag, tag, "_", head, label, "_", last]))
    return "\n".join(lines)


def make(folder):
    from benchmarks.taggers import train

    for language, sentences in SENTENCES.items():
        train(language, "\n\n".join(map(conllu, sentences * 4)), folder, steps=50, width=24)
    return str(folder)
