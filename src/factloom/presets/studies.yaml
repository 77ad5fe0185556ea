# The studies preset: both papers' comparisons on public data with small encoders, in some hours on
# a CPU. GIDS states no licence, so it is for benchmarks only. The event variants need Stanza's
# English and Spanish models. A dataset's first model is the one that its others are tested against.

relations:
  datasets:
    gids: {catalog: gids, folder: data/gids}
    gids_quarter: {catalog: gids, folder: data/gids, train_share: 0.25}
    relx: {catalog: relx, folder: data/relx}
  models:
    pare: &gids
      dataset: gids
      encoder: sentence-transformers/all-MiniLM-L6-v2
      train: {epochs: 1, batch_size: 8, learning_rate: 1.0e-4, seed: 0, device: auto}
    pare_padded: {<<: *gids, pad_slots: all}
    att: {<<: *gids, architecture: att}
    avg: {<<: *gids, architecture: avg}
    one: {<<: *gids, architecture: one}
    pcnn:
      dataset: gids
      encoder: glove_small
      architecture: pcnn
      train: {epochs: 5, batch_size: 16, learning_rate: 1.0e-3}

    # The ablations, what goes beyond the paper, and the costly models, on a quarter of the training data.
    quarter: &quarter
      dataset: gids_quarter
      encoder: sentence-transformers/all-MiniLM-L6-v2
      train: {epochs: 1, batch_size: 4, learning_rate: 1.0e-4}
    length_256: {<<: *quarter, max_length: 256}
    length_32: {<<: *quarter, max_length: 32}
    no_padding: {<<: *quarter, pad_slots: 0}
    no_separators: {<<: *quarter, separators: false}
    no_markers: {<<: *quarter, markers: false}
    cls_summary: {<<: *quarter, summary: cls}
    full_padding: {<<: *quarter, pad_slots: all}
    masked_names: {<<: *quarter, mask_names: 0.5}
    cil: {<<: *quarter, architecture: cil, bag_size: 3}
    distre:
      dataset: gids_quarter
      encoder: distilbert/distilgpt2
      architecture: distre
      train: {epochs: 1, batch_size: 4, learning_rate: 2.0e-4, top_layers: 1}
    bert_base:
      dataset: gids_quarter
      encoder: bert-base-uncased
      train: {epochs: 1, batch_size: 4, learning_rate: 5.0e-5, top_layers: 2}

    mpare: &relx
      dataset: relx
      encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      train: {epochs: 3, batch_size: 4, learning_rate: 1.0e-4, head_learning_rate: 1.0e-2, seed: 0}
    mnre: &relx_rival
      <<: *relx
      architecture: mnre
      train: {epochs: 3, batch_size: 4, learning_rate: 1.0e-4}
    matt: {<<: *relx_rival, architecture: att}
  contests:
    pare_quarter:
      [quarter, length_256, length_32, no_padding, no_separators, no_markers, cls_summary,
       full_padding, masked_names, bert_base]
  studies:
    robustness: [pare, att, avg, one, cil, distre, pcnn, quarter, masked_names, mpare, mnre, matt]
    sample: 200

events:
  datasets:
    meantime: {catalog: meantime, folder: data/meantime}
  models:
    multilingual: &multilingual
      dataset: meantime
      encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      architecture: esci
      threshold: auto
      max_length: 48
      word_vectors: glove_small
      train: {epochs: 1, learning_rate: 1.0e-4, top_layers: 1}
    multilingual_pos: {<<: *multilingual, pos: true}
    multilingual_basic: {<<: *multilingual, pos: true, similarities: basic}
    multilingual_extended: {<<: *multilingual, pos: true, similarities: extended}
    english: &english
      <<: *multilingual
      encoder: sentence-transformers/all-MiniLM-L6-v2
      translate: {backend: local}
    english_pos: {<<: *english, pos: true}
    english_basic: {<<: *english, pos: true, similarities: basic}
    english_extended: {<<: *english, pos: true, similarities: extended}
    linear: &linear
      dataset: meantime
      encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    linear_extended: {<<: *linear, similarities: extended, word_vectors: glove_small}
  contests:
    esci:
      [multilingual, multilingual_pos, multilingual_basic, multilingual_extended,
       english, english_pos, english_basic, english_extended, linear, linear_extended]
  studies: {cross_validate: all, robustness: [linear, multilingual, english]}

promotion:
  mode: auto
  margin: 0.0

flows:
  schedules: {}
  # schedules:
  #   weekly: {cron: "0 3 * * 1"}
