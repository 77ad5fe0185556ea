"""The catalog: every dataset that `catalog:` can name in params.yaml, and where it is published."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from factloom.datasets.manifest import Quirk
from factloom.errors import InputError, nearest
from factloom.project import MIRROR_VARIABLE
from factloom.settings.datasets import RelationFormat, Split, Task

_GITHUB = "https://raw.githubusercontent.com"

OPENNRE = "https://thunlp.oss-cn-qingdao.aliyuncs.com/opennre/benchmark"
GIDS = (
    f"{_GITHUB}/SharmisthaJat/RE-DS-Word-Attention-Models"
    "/ed2faedc30d58fbc7f61afe0e3615111e3317f77/Data/GIDS"
)
REDOCRED = f"{_GITHUB}/tonytan48/Re-DocRED/ccfb54f5ddf5836027c87badda10f6dfc56efaac/data"
FEWREL = f"{_GITHUB}/thunlp/FewRel/278a2315d2138810a379cd8d5718914dc56e2582/data"
RELX = f"{_GITHUB}/boun-tabi/RELX/8bb6109c881bd1efc127d43eaf638cbb3e80321c/Datasets"
ECBPLUS = f"{_GITHUB}/cltl/ecbPlus/3aa071e12fd08fc0705b16bb1841e7a9c5c22420/ECB%2B_LREC2014"
MEANTIME = (
    f"{_GITHUB}/anastasia-zhukova/Diverse_CDCR_datasets"
    "/f266ddc1654b91b4d45067bd66bf962c687a0604/MEANTIME-prep/output_data"
)

# By "dataset/file". The others have no digest that we could confirm.
SHA256 = {
    "redocred/pid2name.json": "eeedd25512a8e4c2bc06b78009836d27de81807bcba6ed929debd5cd713c07ea",
    "gids/dev.tsv": "9f1255e65680cf25ef2944ce0dee3869a53afaec0451ea1d0b1a3ba593866da5",
    "gids/test.tsv": "d8c5d14259f29c86a9b8de32507903f24107cf29f40dbae6a199e4588cd8e64d",
    "gids/relation2id.txt": "1061444d452a0cce481400e17aa4f74a9fac5e613a9d432258c34a93f7e1ffd0",
    "redocred/dev_revised.json": (
        "051ee1d057204a5d08ef5502beacdadf191245b5eaf0e29ec2c607cf002c016f"
    ),
    "redocred/test_revised.json": (
        "ea673b7ef91e16510d7eb88863d3903e47318dc5653ef361266f27ae3b84723c"
    ),
    "relx/RELX_en.txt": "6bce9ce923c069411c5671a346c52ec5a7f460b0df9373291c570a73e4168a45",
    "relx/RELX_de.txt": "e71242725e42584d0b63fdd0d754cf021a3472bc496fe60fdb9b3deef9d46353",
    "relx/RELX_es.txt": "c99ac0addad2ba1c760a240599507851cfebb82d79eec1568f82fe25b2a60065",
    "relx/RELX_fr.txt": "7c69574f17dd47d9d9bf2b0cfbc442812506c8f0aec2542eb5461f696bc70196",
    "relx_distant/RELX_distant_en.json": (
        "cd331f2ce4811060a8c27b2cc732c67c0465cdd17a1fe7df4acf4e8fc3955ccb"
    ),
    "relx_distant/RELX_distant_de.json": (
        "b139d1365721eaedd8fab4c08e1e953fa62f5ebe6e811adacea2314200b03e35"
    ),
    "relx_distant/RELX_distant_es.json": (
        "7cc729bd4bc62639f5c430dd54f3849cc762db848267cab7dc6eb7924890c5c9"
    ),
    "relx_distant/RELX_distant_fr.json": (
        "8e0bfcce01ac9c9880881c1cb13606dc419898f0bdbd56098362a57525f93300"
    ),
    "meantime/train/conll.csv": (
        "ae60f9e6ccc210760408a2202384751be0e20f2391a6de5aba61b4d15bd52bef"
    ),
    "meantime/val/conll.csv": "2edb6cccff9eed951e18ca251d1ce326ac85c0c10afd19c95ebe9188f284ed0c",
    "meantime/test/conll.csv": "3135a9ff096f13bc22f2661cc90e9cb1f909e6815994f3d599c79fdcd873d4e5",
}

DEFAULT_VAL_SHARE = 0.1


@dataclass(frozen=True)
class File:
    name: str
    role: Split | Literal["labels", "other"]
    url: str | None = None  # a file without one is never downloaded
    sha256: str | None = None
    optional: bool = False


@dataclass(frozen=True)
class Entry:
    licence: str
    credit: str
    layouts: tuple[tuple[File, ...], ...]  # the forms in which the set circulates
    format: RelationFormat = "auto"
    val_share: float = DEFAULT_VAL_SHARE  # each share applies only where its split has no file
    test_share: float = 0.0
    embedded: bool = False
    obtain: str = ""  # how to get the files that have no URL
    derivation: Literal["ecbplus", "meantime"] | None = None
    label_fixes: dict[str, str] = field(default_factory=dict)
    quirks: tuple[Quirk, ...] = ()


_SPLITS: tuple[Split, ...] = ("train", "val", "test")
_RELX_LANGUAGES = ("en", "de", "es", "fr")
_DISREX_LANGUAGES = ("english", "german", "spanish", "french")
_CASE_LANGUAGES = ("en", "es", "pr")  # "pr" is Portuguese
_NYT_LICENCE = "New York Times text, which may not be redistributed"


def _published(dataset: str, base: str, *files: File) -> tuple[File, ...]:
    return tuple(
        replace(
            file,
            url=f"{base}/{quote(file.name)}",
            sha256=SHA256.get(f"{dataset}/{file.name}"),
        )
        for file in files
    )


def _opennre(stem: str, splits: tuple[Split, ...]) -> tuple[File, ...]:
    data = (File(f"{stem}_{split}.txt", split) for split in splits)
    labels = File(f"{stem}_rel2id.json", "labels")
    return _published(stem, f"{OPENNRE}/{stem}", *data, labels)


_SAMPLE = Entry(
    licence="Apache-2.0",
    credit="model-written for factloom",
    layouts=(tuple(File(f"{split}.jsonl", split) for split in _SPLITS),),
    embedded=True,
)

_GIDS = _published(
    "gids",
    GIDS,
    File("test.tsv", "train"),  # `gids_official` has the authors' split
    File("dev.tsv", "test"),
    File("relation2id.txt", "labels"),
)
_GIDS_EDUCATION = "/people/person/education./education/education"
_REDOCRED = (
    *_published("redocred", REDOCRED, File("dev_revised.json", "train")),
    *_published("redocred", FEWREL, File("pid2name.json", "other")),
)
_RELX = _published(
    "relx",
    f"{RELX}/RELX",
    *(File(f"RELX_{code}.txt", "train") for code in _RELX_LANGUAGES),
)
_RELX_DISTANT = _published(
    "relx_distant",
    f"{RELX}/RELX-Distant",
    *(File(f"RELX_distant_{code}.json", "train") for code in _RELX_LANGUAGES),
)
_DISREX_LABELS = tuple(
    File(name, "labels", optional=True)
    for name in ("disrex_rel2id.json", "disrex_rel2id.txt", "rel2id.json", "rel2id.txt")
)
_DISREX_BY_SPLIT = tuple(File(f"disrex_{split}.txt", split) for split in _SPLITS)
_DISREX_BY_LANGUAGE = tuple(File(f"{name}.txt", "train") for name in _DISREX_LANGUAGES)
_MEANTIME = _published(
    "meantime", MEANTIME, *(File(f"{split}/conll.csv", "other") for split in _SPLITS)
)
_CASE = tuple(
    File(f"{prefix}-{split}.json", split, optional=split == "test")
    for split in _SPLITS
    if split != "val"
    for prefix in _CASE_LANGUAGES
)

_RELATIONS = {
    "sample_en": _SAMPLE,
    "sample_multi": _SAMPLE,
    "gids": Entry(
        licence="none stated, so for benchmarks only",
        credit="Jat, Khandelwal and Talukdar 2018",
        layouts=(_GIDS,),
        format="tabs",
        val_share=0.15,
        label_fixes={f"{_GIDS_EDUCATION}/degrees": f"{_GIDS_EDUCATION}/degree"},
    ),
    "redocred": Entry(
        licence="MIT, text CC BY-SA",
        credit="Tan et al. 2022; Yao et al. 2019",
        layouts=(_REDOCRED,),
        format="docred",
        test_share=0.2,
    ),
    "relx": Entry(
        licence="MIT, English text from KBP37",
        credit="Köksal and Özgür 2020",
        layouts=(_RELX,),
        format="semeval",
        val_share=0.15,
        test_share=0.2,
    ),
    "relx_distant": Entry(
        licence="MIT",
        credit="Köksal and Özgür 2020",
        layouts=(_RELX_DISTANT,),
        format="relx_distant",
        val_share=0.15,
        test_share=0.2,
    ),
    "nyt10d": Entry(
        licence=_NYT_LICENCE,
        credit="Riedel et al. 2010",
        layouts=(_opennre("nyt10", ("train", "test")),),
        format="opennre",
        quirks=("partial_label_map", "shared_pairs"),
    ),
    "nyt10m": Entry(
        licence=_NYT_LICENCE,
        credit="Gao et al. 2021",
        layouts=(_opennre("nyt10m", _SPLITS),),
        format="opennre",
        quirks=("shared_pairs",),
    ),
    "wiki20m": Entry(
        licence="Wikipedia text, CC BY-SA",
        credit="Gao et al. 2021",
        layouts=(_opennre("wiki20m", _SPLITS),),
        format="opennre",
    ),
    "disrex": Entry(
        licence="see its download page",
        credit="Bhartiya, Badola and Mausam 2021",
        layouts=(_DISREX_BY_SPLIT + _DISREX_LABELS, _DISREX_BY_LANGUAGE + _DISREX_LABELS),
        format="opennre",
        test_share=0.2,
        obtain="Download DiS-ReX by hand, from the link at https://github.com/dair-iitd/DiS-ReX.",
    ),
}


def _official(name: str, base: str, *split_files: str) -> Entry:
    """An entry with the authors' own training, validation and test files in place of our split."""
    ours = _RELATIONS[name]
    data = _published(name, base, *map(File, split_files, _SPLITS))
    others = (file for file in ours.layouts[0] if file.role not in _SPLITS)
    return replace(ours, layouts=((*data, *others),))


_RELATIONS["gids_official"] = _official("gids", GIDS, "train.tsv", "dev.tsv", "test.tsv")
_RELATIONS["redocred_official"] = _official(
    "redocred", REDOCRED, "train_revised.json", "dev_revised.json", "test_revised.json"
)

_EVENTS = {
    "sample_events": _SAMPLE,
    "ecbplus": Entry(
        licence="annotation CC BY 3.0",
        credit="Cybulska and Vossen 2014",
        layouts=(_published("ecbplus", ECBPLUS, File("ECB+.zip", "other")),),
        derivation="ecbplus",
    ),
    "meantime": Entry(
        licence="CC BY 4.0",
        credit="Minard et al. 2016; token table by Zhukova et al. 2022",
        layouts=(_MEANTIME,),
        derivation="meantime",
    ),
    "case2021": Entry(
        licence="by signed form; may not be redistributed",
        credit="Hürriyetoğlu et al. 2021",
        layouts=(_CASE,),
        obtain=(
            "The CASE 2021 subtask 3 data needs a signed form: ask the organisers, as "
            "https://github.com/emerging-welfare/case-2021-shared-task describes."
        ),
    ),
}

CATALOG: dict[Task, dict[str, Entry]] = {"relations": _RELATIONS, "events": _EVENTS}


def entry(task: Task, name: str) -> Entry:
    if name not in CATALOG[task]:
        advice = nearest(name, CATALOG[task])
        raise InputError(f"the catalog has no {task} dataset {name!r}. {advice}")
    return CATALOG[task][name]


def mirror_folder(name: str) -> Path | None:
    """Where the dataset's files lie in the user's mirror, if one is set."""
    mirror = os.environ.get(MIRROR_VARIABLE)
    return Path(mirror).expanduser() / name if mirror else None
