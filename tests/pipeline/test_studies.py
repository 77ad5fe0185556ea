import html
import re
from statistics import mean, stdev

import pytest
from scipy.stats import ttest_ind

from factloom.errors import InputError
from factloom.files import read_json, write_json_lines
from factloom.learning.significance import welch
from factloom.pipeline.orchestration import open_run
from factloom.pipeline.stage import check_settings
from factloom.project import Project
from factloom.registry.connection import connected
from factloom.report.page import seeds_verdict as verdict
from factloom.settings.params import read_values
from tests import projects
from tests.projects import GOOD_TRAINING, aliases, cli, repro, set_params
from tests.translation_service import KEY, stand_in

MODELS = ["pare", "good", "reseeded", "att"]


@pytest.fixture(scope="module")
def studied(tmp_path_factory, encoder):
    """`good` and `reseeded` differ in their seed, and compete with the barely trained `pare`."""
    root = projects.make(tmp_path_factory.mktemp("studied") / "p", encoder)
    test = root / "data/facts/test.jsonl"
    test.write_text(test.read_text().replace(' ."', ' <script>"'))
    train = {key.rpartition(".")[2]: value for key, value in GOOD_TRAINING.items()}
    model = {"dataset": "facts", "encoder": encoder}
    changes = {
        "relations.models.good": model | {"train": train},
        "relations.models.reseeded": model | {"train": train | {"seed": 1}},
        "relations.models.att": model | {"architecture": "att", "train": {"epochs": 1}},
        "relations.contests": {"pare": ["pare", "good", "reseeded"]},
        "relations.studies": {"cross_validate": ["att"], "folds": 2, "robustness": ["good", "att"]},
        "relations.studies.seeds": {"good": 2},
        "events.models": {},
    }
    set_params(root, changes)
    repro(root)
    return root


def test_the_best_entrant_takes_the_name_and_a_rival_its_own(studied, monkeypatch):
    monkeypatch.chdir(studied)
    assert {row["name"] for row in cli("models", "list", "--json").json["models"]} == {
        "pare",
        "att",
    }
    receipt = read_json(Project(studied).contest_receipt("relations", "pare"))
    scores = {
        m: read_json(studied / f"results/{m}/metrics.json")["val"]["selection"]
        for m in receipt["scores"]
    }
    assert receipt["scores"] == scores
    assert scores[receipt["model"]] == max(scores.values()) > scores["pare"]
    assert aliases("pare") == {1: ["champion"]}


def test_the_run_and_the_registry_say_who_won_and_by_what(studied, monkeypatch):
    monkeypatch.chdir(studied)
    val = {m: read_json(studied / f"results/{m}/metrics.json")["val"] for m in MODELS}
    scores = {m: own["selection"] for m, own in val.items()}
    best = max(MODELS[:3], key=scores.get)
    win = f"{best} (architecture pare) wins by validation auc (selection half): "
    win += f"{best} {scores[best]:.4f}, "
    closing = cli("run").out
    assert f"The contest for pare: {win}" in closing
    assert re.search(rf"\natt +att .* {val['att']['auc']:.4f} +1 +\w+\n", closing)
    listed = cli("models", "list", "--json").json["models"]
    assert [(r["entry"], r["architecture"]) for r in listed] == [("att", "att"), (best, "pare")]
    with connected(Project(studied)) as client:
        assert client.get_model_version("pare", "1").tags["factloom.contest"].startswith(win)


def test_a_tie_is_explained_and_each_run_has_its_own_name_and_a_link_to_the_report(project):
    twin = read_values(project / "params.yaml")["relations"]["models"]["pare"]
    contests = {"twin": ["twin", "pare"]}
    set_params(project, {"relations.models.twin": twin, "relations.contests": contests})
    assert "A tie goes to the entrant that is listed first." in repro(project).err
    page = Project(project).report("relations").read_text(encoding="utf-8")
    assert "a tie goes to the one that is listed first" in page
    with connected(Project(project)) as client:
        runs = client.search_runs(["1"], "tags.`factloom.model` = 'twin'")
    assert sorted(run.info.run_name for run in runs) == ["twin", "twin, won by twin"]
    assert all("[Open the report]" in run.data.tags["mlflow.note.content"] for run in runs)


def test_each_model_is_tested_against_the_first_with_a_correction(studied):
    found = read_json(Project(studied).significance("relations", "facts"))
    assert [test["model"] for test in found["against_reference"]] == ["good", "reseeded", "att"]
    lowest = min((test["auc"] for test in found["against_reference"]), key=lambda t: t["p_value"])
    assert lowest["p_holm"] == pytest.approx(3 * lowest["p_value"])


def test_a_further_seed_scores_as_a_model_with_that_seed_and_is_reported(studied):
    good, reseeded = (read_json(studied / f"results/{m}/metrics.json") for m in MODELS[1:3])
    assert read_json(studied / "outputs/findings/relations/facts/good/seeds.json") == {
        "1": reseeded
    }
    assert good != reseeded
    page = Project(studied).report("relations").read_text(encoding="utf-8")
    scores = [each["test"]["auc"] for each in (good, reseeded)]
    assert f"<td>good</td><td>2</td><td>{mean(scores):.3f} ± {stdev(scores):.3f}</td>" in page
    assert page.count("No claim: one seed is too few.") == 3


@pytest.mark.parametrize(
    ("first", "second", "bootstrap", "finding"),
    [
        ([0.70, 0.71, 0.72], [0.80, 0.81, 0.83], (0.05, 0.15), "b leads a."),
        ([0.80, 0.81, 0.83], [0.70, 0.71, 0.72], (-0.15, -0.05), "a leads b."),
        ([0.7, 0.7, 0.7], [0.8, 0.8, 0.8], (0.05, 0.15), "b leads a."),
        ([0.70, 0.71, 0.72], [0.80, 0.69, 0.83], (0.05, 0.15), "the seeds' luck"),
        ([0.70, 0.71, 0.72], [0.80, 0.81, 0.83], (-0.01, 0.2), "the sample's luck"),
        ([0.70, 0.71, 0.72], [0.80, 0.81, 0.83], (None, None), "the sample's luck"),
        ([0.700, 0.701], [0.900, 0.901], (0.05, 0.15), "2 seeds are too few"),
    ],
)
def test_a_lead_needs_the_seeds_and_the_sample(first, second, bootstrap, finding):
    lead, interval = welch(first, second), dict(zip(("low", "high"), bootstrap, strict=True))
    assert finding in verdict("b", "a", len(first), lead, interval)
    if len(set(first)) > 1:
        expected = ttest_ind(second, first, equal_var=False).confidence_interval()
        assert (lead["low"], lead["high"]) == pytest.approx(expected)


def test_more_seeds_train_only_those_that_are_new(project):
    for count in (2, 3):
        set_params(project, {"events.studies.seeds": count})
        done = repro(project, "events-study@esci", "events-register@esci")
        assert done.ran == ["settings", "events-study@esci"]
        assert re.findall(r"Seed (\d)", done.err) == [str(count - 1)]
    found = read_json(project / "outputs/findings/events/news/esci/seeds.json")
    assert list(found) == ["1", "2"]
    assert list((project / ".factloom/seeds").rglob("*.safetensors")) == []


def test_the_report_is_whole_escaped_logged_and_linked(studied, monkeypatch):
    project = Project(studied)
    page = project.report("relations").read_text(encoding="utf-8")
    titles = ["Against pare", "Cross-validation", "Robustness", "F1 by relation", "Over seeds"]
    titles += ["Attention on padding", "most confident mistakes", "data:image/svg+xml"]
    assert [title for title in titles if title not in page] == []
    assert "<script" not in page
    assert "script" in html.unescape(page.partition("most confident")[2])
    assert "://" not in page
    with connected(project) as client:
        run = client.get_run(run_id := read_json(project.report_receipt("relations"))["run_id"])
        assert "relations.html" in [file.path for file in client.list_artifacts(run_id)]
    assert {
        "att.cv.over_folds.auc.mean",
        "good.against_pare.mcnemar.p_holm",
    } <= run.data.metrics.keys()
    monkeypatch.chdir(studied)
    with open_run("relations", None, {}, False, print) as flow:
        assert not any(flow.bring_up_to_date(stage, print) for stage in flow.stages[-9:])
        links = {report.key: report.markdown for report in flow.reports()}
    assert f"runs/{run_id}/artifacts/relations.html" in links["report-relations"]


def test_the_report_marks_the_best_and_has_every_models_mistakes(studied):
    page = Project(studied).report("relations").read_text(encoding="utf-8")
    best, _ = max(
        ((m, read_json(studied / f"results/{m}/metrics.json")) for m in MODELS),
        key=lambda each: each[1]["val"]["auc"],
    )
    assert set(re.findall(r'<tr class="best"><td>(\w+)', page)) == {best}
    assert re.findall(r"<summary>(\w+)", page) == MODELS
    assert re.search(r"<td>good [\d,]+ : [\d,]+ pare, p = ", page)
    assert page.count("<td>pare version 1</td><td>yes</td>") == 1
    assert page.count("another model won its contest") == 2


def test_a_run_of_one_model_reports_those_that_are_up_to_date(project, encoder, monkeypatch):
    def reported(model):
        with open_run(None, model, {}, False, print) as run:
            run.reproduce(run.stages, print)
        page = Project(project).report("relations").read_text(encoding="utf-8")
        return re.findall(r"<summary>(\w+)", page)

    projects.dvc_in_this_process(monkeypatch)
    other = {"dataset": "facts", "encoder": encoder, "train": {"epochs": 1}}
    set_params(project, {"relations.models.second": other, "relations.models.third": other})
    assert reported("second") == ["pare", "second"]
    write_json_lines(project / "data/facts/test.jsonl", projects.relation_rows(16, 3000))
    assert reported("second") == ["second"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"relations.contests.best": ["par"]}, "Did you mean 'pare'"),
        ({"relations.contests.esci": ["pare"]}, "claimed twice"),
        ({"relations.models.pare.architecture": "att"}, "PARE's name"),
        ({"events.studies.seeds": {"pare": 3}}, "no model 'pare'"),
        ({"events.studies.seeds": 0}, "greater than 0"),
        ({"events.studies.robustness": ["pare"]}, "no model 'pare'"),
        (
            {
                "relations.datasets.more": {"folder": "x", "train": "x"},
                "relations.models.b": {"dataset": "more", "encoder": "x"},
                "relations.contests.pare": ["pare", "b"],
            },
            "different datasets",
        ),
    ],
)
def test_bad_contests_and_studies_are_refused(changes, cause, tmp_path):
    set_params(root := projects.make(tmp_path / "p", "x"), changes)
    with pytest.raises(InputError, match=cause):
        check_settings(Project(root))


def test_a_study_reruns_no_training_and_google_is_paid_once(project, monkeypatch):
    set_params(project, {"events.studies.robustness": ["esci"]})
    assert "events-train@esci" not in repro(project).ran
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    with stand_in() as service:
        set_params(
            project,
            {"events.models.esci.translate": {"backend": "google", "endpoint": service.address}},
        )
        repro(project)
        sent = list(service.sent)
        repro(project, "events-pairs@news", force=True, single_item=True)
    assert service.sent == sent != []
    found = read_json(project / "outputs/findings/events/news/esci/robustness.json")
    assert found["translation"]["articles"] > 0
    stored = (
        path for path in project.rglob("*") if path.is_file() and path.suffix != ".safetensors"
    )
    assert [path for path in stored if KEY.encode() in path.read_bytes()] == []
