# The stage graph. Datasets, models and contests are entries in params.yaml, and need no edit here.
#
# `.factloom/inputs/STAGE.json` stands for what DVC cannot watch itself: a stage's code, packages,
# default settings and outside files. stages/settings.py declares those and writes the files.
# Outputs persist because stages replace them whole: a failed stage leaves the earlier ones.

vars:
  - relations: {datasets: {}, models: {}, contests: {}, start_from: {}, teachers: {}}
  - events: {datasets: {}, models: {}, contests: {}}

stages:
  settings:
    cmd: python -m stages.settings
    always_changed: true
    params:
      - params.yaml:
    outs:
      - .factloom/inputs: {cache: false, persist: true}

  # A dataset that one of the project's models labels waits for it, and follows its changes.
  relations-teacher:
    foreach: ${relations.teachers}
    do:
      cmd: cp outputs/models/${item}/model.json .factloom/teachers/${key}/model.json
      deps:
        - outputs/models/${item}
      outs:
        - .factloom/teachers/${key}/model.json: {cache: false}

  relations-fetch:
    foreach: ${relations.datasets}
    do:
      cmd: python -m stages.fetch relations ${key}
      deps:
        - .factloom/inputs/relations-fetch@${key}.json
        - .factloom/teachers/${key}
        - ${item.folder}
      params:
        - relations.datasets.${key}
      outs:
        - outputs/raw/relations/${key}: {persist: true}
        - outputs/labelled/${key}: {persist: true}
        - outputs/memory/${key}.llm: {persist: true}

  relations-validate:
    foreach: ${relations.datasets}
    do:
      cmd: python -m stages.validate relations ${key}
      deps:
        - .factloom/inputs/relations-validate@${key}.json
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
        - .factloom/inputs/relations-passages@${key}.json
        - .factloom/parents/${key}
        - outputs/corpus/relations/${item.dataset}
      outs:
        - outputs/tokens/${key}: {persist: true}

  relations-train:
    foreach: ${relations.models}
    do:
      cmd: python -m stages.train relations ${key}
      deps:
        - .factloom/inputs/relations-train@${key}.json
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
        - .factloom/inputs/relations-evaluate@${key}.json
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
        - .factloom/inputs/relations-register@${key}.json
        - outputs/corpus/relations/${item.dataset}
        - outputs/models/${key}
        - outputs/predictions/${key}
        - results/${key}/metrics.json
      params:
        - promotion
      outs:
        - .factloom/receipts/${key}.json: {cache: false, persist: true}
        - .factloom/receipts/relations/models/${key}.json: {cache: false, persist: true}

  relations-study:
    foreach: ${relations.models}
    do:
      cmd: python -m stages.study relations ${key}
      deps:
        - .factloom/inputs/relations-study@${key}.json
        - outputs/corpus/relations/${item.dataset}
        - outputs/tokens/${key}
        - outputs/models/${key}
        - outputs/predictions/${key}
        - results/${key}/metrics.json
      outs:
        - outputs/findings/relations/${item.dataset}/${key}: {persist: true}

  relations-contest:
    foreach: ${relations.contests}
    do:
      cmd: python -m stages.contest relations ${key}
      deps:
        - .factloom/inputs/relations-contest@${key}.json
        - outputs/findings/relations
      params:
        - promotion
      outs:
        - .factloom/receipts/relations/contests/${key}.json: {cache: false, persist: true}

  relations-report:
    cmd: python -m stages.report relations
    deps:
      - .factloom/inputs/relations-report.json
      - .factloom/receipts/relations
      - outputs/findings/relations
    outs:
      - outputs/significance/relations: {persist: true}
      - outputs/reports/relations.html: {persist: true}
      - .factloom/receipts/reports/relations.json: {cache: false, persist: true}

  events-fetch:
    foreach: ${events.datasets}
    do:
      cmd: python -m stages.fetch events ${key}
      deps:
        - .factloom/inputs/events-fetch@${key}.json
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
        - .factloom/inputs/events-validate@${key}.json
        - outputs/raw/events/${key}
      outs:
        - outputs/corpus/events/${key}: {persist: true}
        - outputs/verdicts/events/${key}.json

  events-pairs:
    foreach: ${events.datasets}
    do:
      cmd: python -m stages.pairs events ${key}
      deps:
        - .factloom/inputs/events-pairs@${key}.json
        - outputs/corpus/events/${key}
      outs:
        - outputs/translated/${key}: {persist: true}
        - outputs/memory/${key}: {persist: true}
        - outputs/annotations/${key}: {persist: true}
        - outputs/pairs/${key}: {persist: true}

  events-train:
    foreach: ${events.models}
    do:
      cmd: python -m stages.train events ${key}
      deps:
        - .factloom/inputs/events-train@${key}.json
        - outputs/pairs/${item.dataset}/${key}
      params:
        - events.models.${key}
      outs:
        - outputs/models/${key}: {persist: true}

  events-evaluate:
    foreach: ${events.models}
    do:
      cmd: python -m stages.evaluate events ${key}
      deps:
        - .factloom/inputs/events-evaluate@${key}.json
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
        - .factloom/inputs/events-register@${key}.json
        - outputs/corpus/events/${item.dataset}
        - outputs/models/${key}
        - outputs/predictions/${key}
        - results/${key}/metrics.json
      params:
        - promotion
      outs:
        - .factloom/receipts/${key}.json: {cache: false, persist: true}
        - .factloom/receipts/events/models/${key}.json: {cache: false, persist: true}

  events-study:
    foreach: ${events.models}
    do:
      cmd: python -m stages.study events ${key}
      deps:
        - .factloom/inputs/events-study@${key}.json
        - outputs/corpus/events/${item.dataset}
        - outputs/translated/${item.dataset}
        - outputs/annotations/${item.dataset}
        - outputs/pairs/${item.dataset}/${key}
        - outputs/models/${key}
        - outputs/predictions/${key}
        - results/${key}/metrics.json
      outs:
        - outputs/findings/events/${item.dataset}/${key}: {persist: true}

  events-contest:
    foreach: ${events.contests}
    do:
      cmd: python -m stages.contest events ${key}
      deps:
        - .factloom/inputs/events-contest@${key}.json
        - outputs/findings/events
      params:
        - promotion
      outs:
        - .factloom/receipts/events/contests/${key}.json: {cache: false, persist: true}

  events-report:
    cmd: python -m stages.report events
    deps:
      - .factloom/inputs/events-report.json
      - .factloom/receipts/events
      - outputs/findings/events
    outs:
      - outputs/significance/events: {persist: true}
      - outputs/reports/events.html: {persist: true}
      - .factloom/receipts/reports/events.json: {cache: false, persist: true}
