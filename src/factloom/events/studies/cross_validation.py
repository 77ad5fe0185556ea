"""Cross-validation by group, or else by article. All that is fitted sees only a fold's own data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from factloom.datasets.records import Article
from factloom.datasets.splits import split_key
from factloom.events import metrics, training
from factloom.events.comparison import by_language, score_with_baselines, trivial_clusterings
from factloom.events.metrics import conll_f1
from factloom.events.pairs import gather
from factloom.events.predictions import by_id
from factloom.events.predictor import EventPredictor
from factloom.events.studies.sampling import pooled
from factloom.events.tools import EmbeddingCache, Tools
from factloom.learning import saved
from factloom.learning.folds import Side, deal, run_folds
from factloom.learning.runtime import runtime_for
from factloom.learning.significance import spread
from factloom.learning.vocabulary import Vocabulary
from factloom.project import Prepared
from factloom.settings.events import EventSettings


def cross_validate(
    tables: Sequence[Path],
    settings: EventSettings,
    folds: int,
    cache: Path,
    prepared: Prepared | None = None,
) -> dict[str, Any]:
    articles = Tools.for_training(settings, prepared).readable(pooled(tables))
    vocabulary, runtime = Vocabulary.of_encoder(settings.encoder), runtime_for(settings.train)
    embeddings = EmbeddingCache()

    def part(sides: dict[str, Side], side: Side) -> list[Article]:
        return [a for a in articles if sides.get(split_key(a), "train") == side]

    def run(sides: dict[str, Side], out: Path) -> dict[str, Any]:
        pairs, held_out = (gather(part(sides, side), vocabulary) for side in ("train", "val"))
        training.train(pairs, held_out, vocabulary, settings, out, prepared, embeddings)
        model, test = EventPredictor.load(out, runtime, prepared), part(sides, "test")
        model.tools.embeddings.sentences.update(embeddings.sentences)
        model.tools.embeddings.pieces.update(embeddings.pieces)
        chosen = {"epoch": saved.read_card(out)["best_epoch"], **model.decision._asdict()}
        return {"chosen": chosen, "predictions": model.decision.records(test, model.score(test))}

    reviewed = {split_key(article) for article in articles if article.answers}
    plans = deal(set(map(split_key, articles)) - reviewed, folds)
    results = run_folds(plans, run, cache)
    predictions = [record for result in results for record in result["predictions"]]
    predicted = by_id(predictions)
    tested = [article for article in articles if str(article.id) in predicted]
    each = [
        metrics.score(part(sides, "test"), by_id(result["predictions"])) | result["chosen"]
        for sides, result in zip(plans, results, strict=True)
    ]
    rules = trivial_clusterings(tested)
    return {
        "folds": each,
        "over_folds": {key: spread(fold[key] for fold in each) for key in metrics.METRICS},
        "pooled": score_with_baselines(tested, predicted),
        "baselines_by_language": {
            code: {name: conll_f1(own, rule) for name, rule in rules.items()}
            for code, own in by_language(tested).items()
        },
        "predictions": predictions,
    }
