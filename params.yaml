# The sample preset: model-written data that shows the pipeline at work in a few minutes.
# Its scores say nothing of accuracy. factloom's docs/settings.md has every key.

relations:
  datasets:
    sample_en: {catalog: sample_en, folder: data/sample_en}
    sample_multi: {catalog: sample_multi, folder: data/sample_multi}
    # mine: {folder: data/mine, train: train.jsonl, test: test.jsonl}
  models:
    pare:
      dataset: sample_en
      encoder: starter
      max_length: 512
      pad_slots: 4
      train: {epochs: 2, batch_size: 4, learning_rate: 2.0e-4, top_layers: 1, seed: 0, device: auto}
    att:
      dataset: sample_en
      encoder: starter
      architecture: att
      train: {epochs: 2, batch_size: 4, learning_rate: 2.0e-4, top_layers: 1}
    mpare:
      dataset: sample_multi
      encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      encoder_layers: 6
      max_length: 512
      pad_slots: 4
      train: {epochs: 2, batch_size: 3, learning_rate: 2.0e-4, seed: 0}
  studies:
    robustness: [pare, att]

events:
  datasets:
    sample_events: {catalog: sample_events, folder: data/sample_events}
  models:
    esci:
      dataset: sample_events
      encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      architecture: esci_matching  # `esci` is the paper's network, which needs far more data
      train: {epochs: 4, seed: 0, device: auto}
    linear:
      dataset: sample_events
      encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      architecture: linear
    ensemble:
      dataset: sample_events
      encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      architecture: ensemble_matching
      train: {epochs: 4, seed: 0, device: auto}
  contests:
    esci: [esci, linear, ensemble]
  studies:
    cross_validate: [linear]
    robustness: [esci, linear]

promotion:
  mode: auto
  margin: 0.0

flows:
  schedules: {}
  # schedules:
  #   weekly: {cron: "0 3 * * 1"}
