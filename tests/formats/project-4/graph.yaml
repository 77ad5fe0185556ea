# The stage graph. Datasets and models are entries in params.yaml, and need no edit here.
#
# `.factloom/code/TASK/STAGE` is a digest of the code that a stage runs, the library's included.
# `.factloom/code/TASK/plans/` holds the settings of a stage that DVC cannot name as `params`.
# A stage that params.yaml gives nothing to do, such as `cv`, writes an empty result.
# Outputs persist because stages replace them whole: a failed stage leaves the earlier ones.

vars:
  - relations: {datasets: {}, models: {}, start_from: {}}
  - events: {datasets: {}, models: {}}

stages:
  library:
    cmd: python -m stages.library
    outs:
      - .factloom/linked: {cache: false}
      - .factloom/linked-torch: {cache: false}
      - .factloom/linked-transformers: {cache: false}

  settings:
    cmd: python -m stages.settings
    deps:
      - .factloom/linked
      - .factloom/linked-torch
      - .factloom/linked-transformers
      - .factloom/library
      - stages
    params:
      - params.yaml:
    outs:
      - .factloom/code: {cache: false, persist: true}

  relations-fetch:
    foreach: ${relations.datasets}
    do:
      cmd: python -m stages.fetch relations ${key}
      deps:
        - .factloom/code/relations/fetch
        - ${item.folder}
      params:
        - relations.datasets.${key}
      outs:
        - outputs/raw/relations/${key}: {persist: true}

  relations-label:
    foreach: ${relations.datasets}
    do:
      cmd: python -m stages.label relations ${key}
      deps:
        - .factloom/code/relations/label
        - .factloom/code/relations/plans/label@${key}
        - outputs/raw/relations/${key}
      params:
        - relations.datasets.${key}
      outs:
        - outputs/labelled/${key}: {persist: true}

  relations-validate:
    foreach: ${relations.datasets}
    do:
      cmd: python -m stages.validate relations ${key}
      deps:
        - .factloom/code/relations/validate
        - outputs/raw/relations/${key}
        - outputs/labelled/${key}
      outs:
        - outputs/corpus/relations/${key}: {persist: true}
        - outputs/verdicts/relations/${key}.json

  # A model that starts from another one waits for it, and trains again when it has changed.
  relations-parent:
    foreach: ${relations.start_from}
    do:
      cmd: cp outputs/models/${item}/model.json .factloom/parents/${key}/model.json
      deps:
        - outputs/models/${item}
      outs:
        - .factloom/parents/${key}/model.json: {cache: false}

  relations-passages:
    foreach: ${relations.models}
    do:
      cmd: python -m stages.passages relations ${key}
      deps:
        - .factloom/code/relations/passages
        - .factloom/code/relations/plans/tokens@${key}
        - .factloom/parents/${key}
        - outputs/corpus/relations/${item.dataset}
      params:
        - relations.models.${key}.encoder
      outs:
        - outputs/tokens/${key}: {persist: true}

  relations-train:
    foreach: ${relations.models}
    do:
      cmd: python -m stages.train relations ${key}
      deps:
        - .factloom/code/relations/train
        - .factloom/code/relations/plans/train@${key}
        - outputs/tokens/${key}
      params:
        - relations.models.${key}
      outs:
        - outputs/models/${key}: {persist: true}

  relations-evaluate:
    foreach: ${relations.models}
    do:
      cmd: python -m stages.evaluate relations ${key}
      deps:
        - .factloom/code/relations/evaluate
        - outputs/corpus/relations/${item.dataset}
        - outputs/models/${key}
      outs:
        - outputs/predictions/${key}: {persist: true}
      metrics:
        - results/${key}/metrics.json: {cache: false, persist: true}
      plots:
        - results/${key}/pr_curve.json: {cache: false, persist: true, x: recall, y: precision}

  relations-register:
    foreach: ${relations.models}
    do:
      cmd: python -m stages.register relations ${key}
      deps:
        - .factloom/code/relations/register
        - .factloom/code/relations/plans/register@${key}
        - outputs/corpus/relations/${item.dataset}
        - outputs/models/${key}
        - outputs/predictions/${key}
        - results/${key}/metrics.json
      params:
        - promotion
      outs:
        - .factloom/receipts/${key}.json: {cache: false, persist: true}
        - .factloom/receipts/relations/models/${key}.json: {cache: false, persist: true}

  relations-seeds:
    foreach: ${relations.models}
    do:
      cmd: python -m stages.seeds relations ${key}
      deps:
        - .factloom/code/relations/seeds
        - .factloom/code/relations/plans/seeds@${key}
        - outputs/corpus/relations/${item.dataset}
        - outputs/tokens/${key}
      outs:
        - outputs/findings/relations/${item.dataset}/${key}/seeds.json: {persist: true}
      meta: {gpu: true}

  relations-cv:
    foreach: ${relations.models}
    do:
      cmd: python -m stages.cv relations ${key}
      deps:
        - .factloom/code/relations/cv
        - .factloom/code/relations/plans/cv@${key}
        - .factloom/parents/${key}
        - outputs/corpus/relations/${item.dataset}
      outs:
        - outputs/findings/relations/${item.dataset}/${key}/cv.json: {persist: true}
      meta: {gpu: true}

  relations-robustness:
    foreach: ${relations.models}
    do:
      cmd: python -m stages.robustness relations ${key}
      deps:
        - .factloom/code/relations/robustness
        - .factloom/code/relations/plans/robustness@${key}
        - outputs/corpus/relations/${item.dataset}
        - outputs/models/${key}
        - outputs/predictions/${key}
      outs:
        - outputs/findings/relations/${item.dataset}/${key}/robustness.json: {persist: true}

  relations-analysis:
    foreach: ${relations.models}
    do:
      cmd: python -m stages.analysis relations ${key}
      deps:
        - .factloom/code/relations/analysis
        - .factloom/code/relations/plans/analysis@${key}
        - outputs/corpus/relations/${item.dataset}
        - outputs/models/${key}
        - outputs/predictions/${key}
      outs:
        - outputs/findings/relations/${item.dataset}/${key}/analysis.json: {persist: true}

  relations-mcnemar:
    foreach: ${relations.datasets}
    do:
      cmd: python -m stages.mcnemar relations ${key}
      deps:
        - .factloom/code/relations/mcnemar
        - .factloom/code/relations/plans/mcnemar@${key}
        - outputs/findings/relations/${key}
      outs:
        - outputs/significance/relations/${key}.json: {persist: true}

  relations-contest:
    foreach: ${relations.datasets}
    do:
      cmd: python -m stages.contest relations ${key}
      deps:
        - .factloom/code/relations/contest
        - .factloom/code/relations/plans/contest@${key}
        - outputs/findings/relations/${key}
      params:
        - promotion
      outs:
        - .factloom/receipts/relations/${key}.json: {cache: false, persist: true}

  relations-report:
    cmd: python -m stages.report relations
    deps:
      - .factloom/code/relations/report
      - .factloom/code/relations/plans/report
      - .factloom/receipts/relations
      - outputs/findings/relations
      - outputs/significance/relations
    outs:
      - outputs/reports/relations.html: {persist: true}
      - .factloom/receipts/reports/relations.json: {cache: false, persist: true}

  events-fetch:
    foreach: ${events.datasets}
    do:
      cmd: python -m stages.fetch events ${key}
      deps:
        - .factloom/code/events/fetch
        - ${item.folder}
      params:
        - events.datasets.${key}
      outs:
        - outputs/raw/events/${key}: {persist: true}

  events-validate:
    foreach: ${events.datasets}
    do:
      cmd: python -m stages.validate events ${key}
      deps:
        - .factloom/code/events/validate
        - outputs/raw/events/${key}
      outs:
        - outputs/corpus/events/${key}: {persist: true}
        - outputs/verdicts/events/${key}.json

  events-translate:
    foreach: ${events.datasets}
    do:
      cmd: python -m stages.translate events ${key}
      deps:
        - .factloom/code/events/translate
        - .factloom/code/events/plans/translate@${key}
        - outputs/corpus/events/${key}
      outs:
        - outputs/translated/${key}: {persist: true}
        - outputs/memory/${key}: {persist: true}

  events-annotate:
    foreach: ${events.datasets}
    do:
      cmd: python -m stages.annotate events ${key}
      deps:
        - .factloom/code/events/annotate
        - .factloom/code/events/plans/annotate@${key}
        - outputs/corpus/events/${key}
        - outputs/translated/${key}
      outs:
        - outputs/annotations/${key}: {persist: true}

  events-pairs:
    foreach: ${events.models}
    do:
      cmd: python -m stages.pairs events ${key}
      deps:
        - .factloom/code/events/pairs
        - .factloom/code/events/plans/tokens@${key}
        - outputs/corpus/events/${item.dataset}
        - outputs/translated/${item.dataset}
        - outputs/annotations/${item.dataset}
      params:
        - events.models.${key}.encoder
      outs:
        - outputs/tokens/${key}: {persist: true}

  events-train:
    foreach: ${events.models}
    do:
      cmd: python -m stages.train events ${key}
      deps:
        - .factloom/code/events/train
        - .factloom/code/events/plans/train@${key}
        - outputs/tokens/${key}
      params:
        - events.models.${key}
      outs:
        - outputs/models/${key}: {persist: true}

  events-evaluate:
    foreach: ${events.models}
    do:
      cmd: python -m stages.evaluate events ${key}
      deps:
        - .factloom/code/events/evaluate
        - outputs/corpus/events/${item.dataset}
        - outputs/translated/${item.dataset}
        - outputs/annotations/${item.dataset}
        - outputs/models/${key}
      outs:
        - outputs/predictions/${key}: {persist: true}
      metrics:
        - results/${key}/metrics.json: {cache: false, persist: true}
      plots:
        - results/${key}/pr_curve.json: {cache: false, persist: true, x: recall, y: precision}

  events-register:
    foreach: ${events.models}
    do:
      cmd: python -m stages.register events ${key}
      deps:
        - .factloom/code/events/register
        - .factloom/code/events/plans/register@${key}
        - outputs/corpus/events/${item.dataset}
        - outputs/models/${key}
        - outputs/predictions/${key}
        - results/${key}/metrics.json
      params:
        - promotion
      outs:
        - .factloom/receipts/${key}.json: {cache: false, persist: true}
        - .factloom/receipts/events/models/${key}.json: {cache: false, persist: true}

  events-seeds:
    foreach: ${events.models}
    do:
      cmd: python -m stages.seeds events ${key}
      deps:
        - .factloom/code/events/seeds
        - .factloom/code/events/plans/seeds@${key}
        - outputs/corpus/events/${item.dataset}
        - outputs/translated/${item.dataset}
        - outputs/annotations/${item.dataset}
        - outputs/tokens/${key}
      outs:
        - outputs/findings/events/${item.dataset}/${key}/seeds.json: {persist: true}
      meta: {gpu: true}

  events-cv:
    foreach: ${events.models}
    do:
      cmd: python -m stages.cv events ${key}
      deps:
        - .factloom/code/events/cv
        - .factloom/code/events/plans/cv@${key}
        - outputs/corpus/events/${item.dataset}
        - outputs/translated/${item.dataset}
        - outputs/annotations/${item.dataset}
      outs:
        - outputs/findings/events/${item.dataset}/${key}/cv.json: {persist: true}
      meta: {gpu: true}

  events-robustness:
    foreach: ${events.models}
    do:
      cmd: python -m stages.robustness events ${key}
      deps:
        - .factloom/code/events/robustness
        - .factloom/code/events/plans/robustness@${key}
        - outputs/corpus/events/${item.dataset}
        - outputs/translated/${item.dataset}
        - outputs/annotations/${item.dataset}
        - outputs/models/${key}
        - outputs/predictions/${key}
      outs:
        - outputs/findings/events/${item.dataset}/${key}/robustness.json: {persist: true}

  events-analysis:
    foreach: ${events.models}
    do:
      cmd: python -m stages.analysis events ${key}
      deps:
        - .factloom/code/events/analysis
        - .factloom/code/events/plans/analysis@${key}
        - outputs/corpus/events/${item.dataset}
        - outputs/models/${key}
        - outputs/predictions/${key}
      outs:
        - outputs/findings/events/${item.dataset}/${key}/analysis.json: {persist: true}

  events-mcnemar:
    foreach: ${events.datasets}
    do:
      cmd: python -m stages.mcnemar events ${key}
      deps:
        - .factloom/code/events/mcnemar
        - .factloom/code/events/plans/mcnemar@${key}
        - outputs/findings/events/${key}
      outs:
        - outputs/significance/events/${key}.json: {persist: true}

  events-contest:
    foreach: ${events.datasets}
    do:
      cmd: python -m stages.contest events ${key}
      deps:
        - .factloom/code/events/contest
        - .factloom/code/events/plans/contest@${key}
        - outputs/findings/events/${key}
      params:
        - promotion
      outs:
        - .factloom/receipts/events/${key}.json: {cache: false, persist: true}

  events-report:
    cmd: python -m stages.report events
    deps:
      - .factloom/code/events/report
      - .factloom/code/events/plans/report
      - .factloom/receipts/events
      - outputs/findings/events
      - outputs/significance/events
    outs:
      - outputs/reports/events.html: {persist: true}
      - .factloom/receipts/reports/events.json: {cache: false, persist: true}
