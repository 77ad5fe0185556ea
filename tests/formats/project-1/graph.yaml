# The stage graph. Datasets and models are entries in params.yaml, and need no edit here.
#
# `.factloom/code/TASK/STAGE` is a digest of the code that a stage runs, the library's included.
# Outputs persist because stages replace them whole: a failed stage leaves the earlier ones.

vars:
  - relations: {datasets: {}, models: {}}
  - events: {datasets: {}, models: {}}

stages:
  library:
    cmd: python -m stages.library
    outs:
      - .factloom/linked: {cache: false}

  settings:
    cmd: python -m stages.settings
    deps: [.factloom/linked, .factloom/library, stages]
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

  relations-validate:
    foreach: ${relations.datasets}
    do:
      cmd: python -m stages.validate relations ${key}
      deps:
        - .factloom/code/relations/validate
        - outputs/raw/relations/${key}
      outs:
        - outputs/corpus/relations/${key}: {persist: true}
        - outputs/verdicts/relations/${key}.json

  relations-passages:
    foreach: ${relations.models}
    do:
      cmd: python -m stages.passages relations ${key}
      deps:
        - .factloom/code/relations/passages
        - outputs/corpus/relations/${item.dataset}/train.parquet
        - outputs/corpus/relations/${item.dataset}/val.parquet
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
        - outputs/verdicts/relations/${item.dataset}.json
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
        - outputs/corpus/relations/${item.dataset}
        - outputs/models/${key}
        - results/${key}/metrics.json
      params:
        - promotion
      outs:
        - .factloom/receipts/${key}.json: {cache: false, persist: true}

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

  events-pairs:
    foreach: ${events.models}
    do:
      cmd: python -m stages.pairs events ${key}
      deps:
        - .factloom/code/events/pairs
        - outputs/corpus/events/${item.dataset}/train.parquet
        - outputs/corpus/events/${item.dataset}/val.parquet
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
        - outputs/verdicts/events/${item.dataset}.json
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
        - outputs/corpus/events/${item.dataset}
        - outputs/models/${key}
        - results/${key}/metrics.json
      params:
        - promotion
      outs:
        - .factloom/receipts/${key}.json: {cache: false, persist: true}
