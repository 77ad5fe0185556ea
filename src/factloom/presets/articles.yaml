# The articles preset: a relation model from your own articles and a sheet of known facts.
# data/mine starts with model-written examples: put yours in their place.

relations:
  datasets:
    mine:
      folder: data/mine
      articles: articles
      facts: facts.csv
      entities: entities.csv
      reviews: reviews/*
      val_share: 0.25  # half picks the model, and half decides its promotion
      test_share: 0.1
  models:
    pare:
      dataset: mine
      encoder: starter
      # For other languages: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      na_ratio: 4
      train: {epochs: 8, batch_size: 8, learning_rate: 2.0e-4}
    document:  # for other languages, remove `start_from` and give the multilingual encoder
      dataset: mine
      architecture: document
      encoder: sentence-transformers/all-MiniLM-L6-v2
      start_from: starter
      train: {epochs: 4, batch_size: 4, learning_rate: 1.0e-4, top_layers: 6}
  contests:
    facts: [document, pare]  # the better one is registered as `facts`

promotion:
  mode: auto
  margin: 0.0

flows:
  schedules: {}
  # schedules:
  #   weekly: {cron: "0 3 * * 1"}
