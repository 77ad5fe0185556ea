# The open preset: real models from public data, on a CPU. factloom's docs/settings.md has every key.
# GIDS states no licence, so it is for benchmarks only.

relations:
  datasets:
    gids: {catalog: gids, folder: data/gids}
    redocred: {catalog: redocred, folder: data/redocred}
    relx: {catalog: relx, folder: data/relx}
  models:
    pare:
      dataset: gids
      encoder: starter
      train: {epochs: 1, batch_size: 8, learning_rate: 1.0e-4, top_layers: 2, seed: 0, device: auto}
    pare_redocred:
      dataset: redocred
      encoder: sentence-transformers/all-MiniLM-L6-v2  # the starter learnt from these documents
      na_ratio: 1
      train: {epochs: 2, batch_size: 16, learning_rate: 2.0e-4, seed: 0, device: auto}
    mpare:
      dataset: relx
      encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      encoder_layers: 8
      max_length: 80  # this encoder reads several short passages better than a long one
      max_passages: 4
      train: {epochs: 5, batch_size: 8, learning_rate: 2.0e-4, seed: 0}

events:
  datasets:
    ecbplus: {catalog: ecbplus, folder: data/ecbplus}
    meantime: {catalog: meantime, folder: data/meantime}
  models:
    linear: &ecbplus
      dataset: ecbplus
      encoder: sentence-transformers/all-MiniLM-L6-v2
    esci: {<<: *ecbplus, architecture: esci_matching}
    ensemble: {<<: *ecbplus, architecture: ensemble_matching}
    linear_meantime: &meantime
      dataset: meantime
      encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    esci_meantime: {<<: *meantime, architecture: esci_matching}
    ensemble_meantime: {<<: *meantime, architecture: ensemble_matching}
  contests:
    esci: [esci, linear, ensemble]
    esci_meantime: [esci_meantime, linear_meantime, ensemble_meantime]
  studies: {seeds: 3, cross_validate: all, fold_test_data: true, robustness: all}

promotion:
  mode: auto
  margin: 0.0

flows:
  schedules: {}
  # schedules:
  #   weekly: {cron: "0 3 * * 1"}
