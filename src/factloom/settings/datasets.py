"""Where a dataset comes from, how it is split, and how its text is translated."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from factloom.settings.section import Section

Task = Literal["relations", "events"]
Split = Literal["train", "val", "test"]
RelationFormat = Literal[
    "auto",
    "opennre",
    "tabs",
    "docred",
    "semeval",
    "relx_distant",
    "doccano",
    "label_studio",
    "deepke",
    "fewrel",
]

_SAFE_ADDRESS = r"^(https://[^\s@?]+|http://(127\.0\.0\.1|localhost)(:\d+)?)$"


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Files = Annotated[list[str], BeforeValidator(_as_list)]


class DatasetSettings(Section):
    folder: str = Field(min_length=1)
    """Where the files that you supply lie. DVC watches it."""
    catalog: str | None = None
    """A catalog dataset. Its files are taken from `folder`, the mirror or the network."""
    optional: bool = False
    """When its files cannot be had, `factloom run` goes on with the other datasets."""
    train: Files = []
    """Your training files in `folder`: a name or pattern, or a list of them."""
    val: Files = []
    """Your validation files. With none, `val_share` of the training data is held out."""
    test: Files = []
    """Your test files. With none, `test_share` of the training data is held out."""
    articles: str | None = None
    """Relations: in place of `train`, a folder or file of articles in `folder`, to be labelled."""
    facts: str | None = None
    """The sheet of known facts that labels `articles`."""
    entities: str | None = None
    """A sheet of the entities' ids, aliases and types. One named `entities.csv` may be absent."""
    ner: str | None = None
    """Finds the entities that the sheets lack, as `label --ner` does. Default: the starter."""
    teacher: str | None = None
    """`starter` or a model's folder, which judges each sentence as `label --model` does."""
    sheets_only: bool = False
    """Label with no model, as `label --sheets-only` does."""
    language: str | None = None
    """The code of articles that state none. Default: detected."""
    na_share: float = Field(default=1, ge=0, le=1)
    """The share of the articles' pairs with no known fact to keep as NA."""
    reviews: Files = []
    """Answered review sheets in `folder`. A pattern may match nothing yet."""
    labels: str | None = None
    """Relations: a file in `folder` that lists the allowed labels (rel2id)."""
    format: RelationFormat = "auto"
    """Relations: the form of your files."""
    val_share: float | None = Field(default=None, gt=0, le=0.5)
    """Default: the catalog's share, or 0.1."""
    test_share: float | None = Field(default=None, ge=0, lt=0.5)
    """Default: the catalog's share, or 0, which leaves no test set."""
    train_share: float = Field(default=1, gt=0, le=1)
    """Keep only this share of the training split, for a quick trial or a learning curve."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        own = self.train or self.val or self.test or self.labels or self.format != "auto"
        unlabelled = self.articles and not (self.facts or self.teacher)
        if unlabelled or ((self.facts or self.entities) and not self.articles):
            raise ValueError("articles are labelled by facts. Give both `articles` and `facts`.")
        if (self.ner or self.teacher) and not self.articles:
            raise ValueError("`ner` and `teacher` label `articles`. Give those, or remove them.")
        if self.sheets_only and self.teacher:
            raise ValueError("`sheets_only` labels with no model. Remove it, or `teacher`.")
        if self.articles and own:
            raise ValueError("`articles` takes the place of `train`, `val`, `test` and `labels`.")
        if self.catalog and (own or self.articles or self.reviews):
            raise ValueError(
                "a catalog dataset names its own files. Remove `catalog` or the files."
            )
        if not (self.catalog or self.train or self.articles):
            raise ValueError(
                "there is no data. Give `train` files, `articles` or a `catalog` name."
            )
        return self


class TranslationSettings(Section):
    backend: Literal["local", "google"] = "local"
    """`local` runs a Hugging Face model. `google` sends the text to Google Cloud Translation."""
    model: str = Field(default="google/flan-t5-base", min_length=1)
    """The local model: a T5 that follows instructions, or one that only translates to English."""
    budget: int = Field(default=500_000, ge=0)
    """The most characters that one run may send to Google."""
    endpoint: str | None = Field(default=None, pattern=_SAFE_ADDRESS)
    """Another address for Google's API, such as a proxy. It needs an API key."""

    @property
    def engine(self) -> str:
        """Models with the same engine share their translations."""
        return "google" if self.backend == "google" else f"local:{self.model}"
