# The articles preset: a model of your own relations, from articles and a few dozen known facts.
# data/mine starts with model-written examples: put yours in their place.

relations:
  datasets:
    mine:
      folder: data/mine
      articles: articles
      facts: facts.csv  # or `teacher: FOLDER`, a model that `relations describe` made
      reviews: reviews/*
      val_share: 0.3  # half picks the model, and half decides its promotion
      test_share: 0.1
  models:
    facts:  # a copy of the English starter, which learns your relations in place of its own
      dataset: mine
      architecture: document
      encoder: starter
      start_from: starter
      train: {epochs: 4, batch_size: 2, head_learning_rate: 3.0e-4, top_layers: 0}

promotion:
  mode: auto
  margin: 0.0

flows:
  schedules: {}
  # schedules:
  #   weekly: {cron: "0 3 * * 1"}
