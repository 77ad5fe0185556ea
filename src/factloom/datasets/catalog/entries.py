"""The catalog: every dataset that `catalog:` can name in params.yaml."""

from dataclasses import replace
from urllib.parse import quote

from factloom.datasets.catalog import sources
from factloom.datasets.catalog.schema import Entry, File
from factloom.errors import InputError, nearest
from factloom.settings.datasets import Split, Task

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
            sha256=sources.SHA256.get(f"{dataset}/{file.name}"),
        )
        for file in files
    )


def _opennre(stem: str, splits: tuple[Split, ...]) -> tuple[File, ...]:
    data = (File(f"{stem}_{split}.txt", split) for split in splits)
    labels = File(f"{stem}_rel2id.json", "labels")
    return _published(stem, f"{sources.OPENNRE}/{stem}", *data, labels)


_SAMPLE = Entry(
    licence="Apache-2.0",
    credit="model-written for factloom",
    layouts=(tuple(File(f"{split}.jsonl", split) for split in _SPLITS),),
    embedded=True,
)

_GIDS = _published(
    "gids",
    sources.GIDS,
    File("test.tsv", "train"),  # `gids_official` has the authors' split
    File("dev.tsv", "test"),
    File("relation2id.txt", "labels"),
)
_GIDS_EDUCATION = "/people/person/education./education/education"
_REDOCRED = (
    *_published("redocred", sources.REDOCRED, File("dev_revised.json", "train")),
    *_published("redocred", sources.FEWREL, File("pid2name.json", "other")),
)
_STARTER = Entry(
    licence="MIT and CC BY-SA 4.0, text CC BY-SA",
    credit="Yao et al. 2019; Tan et al. 2022; Mesquita et al. 2019",
    layouts=(
        tuple(
            replace(*_published(dataset, base, File(name, "other")), name=f"{dataset}/{name}")
            for dataset, base, name in (
                ("redocred", sources.REDOCRED, "dev_revised.json"),
                ("redocred", sources.FEWREL, "pid2name.json"),
                ("docred", sources.DOCRED, "train_annotated.json.gz"),
                ("knowledgenet", sources.KNOWLEDGENET, "human_readable-v10-notest.zip"),
            )
        ),
    ),
    format="docred",
    val_share=0,
    borrowed=True,
)
_RELX = _published(
    "relx",
    f"{sources.RELX}/RELX",
    *(File(f"RELX_{code}.txt", "train") for code in _RELX_LANGUAGES),
)
_RELX_DISTANT = _published(
    "relx_distant",
    f"{sources.RELX}/RELX-Distant",
    *(File(f"RELX_distant_{code}.json", "train") for code in _RELX_LANGUAGES),
)
_DISREX_LABELS = tuple(
    File(name, "labels", optional=True)
    for name in ("disrex_rel2id.json", "disrex_rel2id.txt", "rel2id.json", "rel2id.txt")
)
_DISREX_BY_SPLIT = tuple(File(f"disrex_{split}.txt", split) for split in _SPLITS)
_DISREX_BY_LANGUAGE = tuple(File(f"{name}.txt", "train") for name in _DISREX_LANGUAGES)
_MEANTIME = _published(
    "meantime", sources.MEANTIME, *(File(f"{split}/conll.csv", "other") for split in _SPLITS)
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
    "starter_base": replace(_STARTER, derivation="starter_base"),
    "starter": replace(_STARTER, derivation="starter"),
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


_RELATIONS["gids_official"] = _official("gids", sources.GIDS, "train.tsv", "dev.tsv", "test.tsv")
_RELATIONS["redocred_official"] = _official(
    "redocred", sources.REDOCRED, "train_revised.json", "dev_revised.json", "test_revised.json"
)

_EVENTS = {
    "sample_events": _SAMPLE,
    "ecbplus": Entry(
        licence="annotation CC BY 3.0",
        credit="Cybulska and Vossen 2014",
        layouts=(_published("ecbplus", sources.ECBPLUS, File("ECB+.zip", "other")),),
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
