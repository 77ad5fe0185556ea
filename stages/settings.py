"""Check params.yaml, and write down what each stage depends on that DVC cannot watch itself.

That is the installed library, other packages, default and overridden settings, and the files that
settings name. This stage runs every time, and writes one file for each other stage into
.factloom/inputs/. A stage runs again when its file changes.
"""

from factloom.job import Job, jobs
from factloom.pipeline.inputs import Code, Inputs, unwatched_data, writing_inputs
from factloom.pipeline.stage import lay_out, project_stage
from factloom.settings.params import TASKS, TRAINED_HERE
from factloom.tasks import task_of

PROJECT_FORMAT = 5  # of this folder's dvc.yaml, stages/ and flows/

# The code that each script runs: factloom's modules, and the packages whose next release may
# give another result. TASK stands for `relations` or `events`.
DATA = Code(
    modules=("settings", "text", "io", "datasets", "files"),
    packages=(
        "ahocorasick-rs",
        "babel",
        "countryinfo",
        "numpy",
        "py3langid",
        "rapidfuzz",
        "regex",
        "sentencex",
    ),
)
READING = DATA + Code(
    packages=(
        *("dateparser", "feedparser", "lxml", "markdown-it-py", "openpyxl", "pandas"),
        *("pyarrow", "pypdf", "python-dateutil", "python-docx", "ruamel.yaml", "trafilatura"),
    )
)
MODELS = DATA + Code(
    modules=("learning", "starters", "TASK"),
    packages=(
        *("accelerate", "scikit-learn", "scipy", "sentencepiece", "stanza"),
        *("tokenizers", "torch", "transformers"),
    ),
)
REGISTRY = MODELS + Code(modules=("extraction", "registry", "report"))
CODE = {
    "fetch": READING + MODELS + Code(modules=("extraction", "sample")),  # for labelling too
    "validate": READING + Code(("pages", "templates"), ("great-expectations",)),
    "passages": MODELS,
    "pairs": MODELS,
    "train": MODELS,
    "evaluate": MODELS,
    "study": MODELS,
    "register": REGISTRY,
    "contest": REGISTRY,
    "report": REGISTRY + Code(("pages", "templates"), ("matplotlib",)),
}


def dataset_inputs(inputs: Inputs, job: Job) -> None:
    dataset = job.dataset
    labellers = [(dataset.ner or "").removeprefix("stanza:")]
    if job.name not in job.params.relations.teachers:  # one of those trains later, and DVC sees it
        labellers.append(dataset.teacher or "")
    if dataset.articles and not dataset.sheets_only:  # it finds entities, and judges sentences
        labellers.append("starter")
    inputs.write("fetch", job, dataset, files=[*labellers, *unwatched_data(job)])
    inputs.write("validate", job)
    if job.task == "events":
        keys = {"encoder", "translate", "taggers", "pos", "similarities"}
        settings = {name: model.model_dump(include=keys) for name, model in job.models.items()}
        tools = [name for each in settings.values() for name in (each["encoder"], each["taggers"])]
        translators = filter(None, (each["translate"] for each in settings.values()))
        tools += [each["model"] for each in translators if each["backend"] == "local"]
        inputs.write("pairs", job, settings, files=tools)


def model_inputs(inputs: Inputs, job: Job) -> None:
    model, studies = job.model, job.section.studies
    files = task_of(job.task).outside_files(model)
    if parent := job.params.relations.start_from.get(job.name):
        files.remove(f"{TRAINED_HERE}{parent}")  # it is trained later in this run, and DVC sees it
    if job.task == "relations":
        settings = model.model_dump(include={"architecture", "encoder", "start_from", "taggers"})
        inputs.write("passages", job, settings, files=set(files) & set(settings.values()))
    inputs.write("train", job, model, files=files)
    inputs.write("evaluate", job, files=files)
    inputs.write("register", job, [job.params.promotion, job.section.is_entrant(job.name)])
    folds = [studies.folds, studies.fold_test_data]
    wanted = {
        "seeds": studies.seeds_of(job.name),
        "folds": studies.includes("cross_validate", job.name) and folds,
        "orders": studies.includes("robustness", job.name) and studies.orders,
        "sample": studies.sample,
    }
    inputs.write("study", job, [model, wanted], files=files)


if __name__ == "__main__":
    with project_stage() as (project, params):
        lay_out(project, params)
        with writing_inputs(project, CODE) as inputs:
            for job in jobs(project, params, "datasets"):
                dataset_inputs(inputs, job)
            for job in jobs(project, params, "models"):
                model_inputs(inputs, job)
            for task in TASKS:
                section = params.of(task)
                for name, entrants in section.contests.items():
                    job = Job(project, params, task, name)
                    inputs.write("contest", job, [params.promotion, entrants])
                models = {name: section.models_of(name) for name in section.datasets}
                contents = [models, section.contests, project.overridden()]
                inputs.write("report", Job(project, params, task, ""), contents)
