# The starter preset: trains the models that ship as `starter`, on openly licensed data.
# Each one's card, in factloom/starters/, says how the trained model becomes the shipped folder.

relations:
  datasets:
    public: {catalog: starter_base, folder: data/starter_base}
    with_news: {catalog: starter, folder: data/starter}
  models:
    base:
      dataset: public
      architecture: document
      encoder: sentence-transformers/all-MiniLM-L6-v2
      train: {epochs: 2, batch_size: 4, learning_rate: 2.0e-4, top_layers: 6, warmup_share: 0.05}
    facts:
      dataset: with_news
      architecture: document
      encoder: sentence-transformers/all-MiniLM-L6-v2
      threshold: 0.6
      train: {epochs: 1, batch_size: 6, learning_rate: 2.0e-4, top_layers: 6, warmup_share: 0.05}
  start_from: {facts: base}

events:
  datasets:
    ecbplus: {catalog: ecbplus, folder: data/ecbplus}
  models:
    esci:
      dataset: ecbplus
      encoder: sentence-transformers/all-MiniLM-L6-v2
      architecture: linear
      partly_labelled: true

promotion:
  mode: auto
  margin: 0.0

flows:
  schedules: {}
