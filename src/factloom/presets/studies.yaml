# The studies preset: both papers' comparisons on public data with small encoders, in some hours on
# a CPU. GIDS states no licence, so it is for benchmarks only. `reside`, `redsandt` and the event
# variants need Stanza's English models, and the last its Spanish ones too. A dataset's first model
# is the one that its others are tested against.

relations:
  datasets:
    gids: {catalog: gids, folder: data/gids}
    relx: {catalog: relx, folder: data/relx}
  models:
    pare: &gids
      dataset: gids
      encoder: starter
      train: &one_epoch {epochs: 1, batch_size: 8, learning_rate: 1.0e-4, top_layers: 2, seed: 0}
    att: {<<: *gids, architecture: att}
    avg: {<<: *gids, architecture: avg}
    one: {<<: *gids, architecture: one}
    cil: {<<: *gids, architecture: cil}
    distre:
      dataset: gids
      encoder: distilbert/distilgpt2
      architecture: distre
      train: {<<: *one_epoch, learning_rate: 2.0e-4}
    pcnn:
      dataset: gids
      encoder: glove_small
      architecture: pcnn
      train: {epochs: 5, batch_size: 16, learning_rate: 1.0e-3}
    reside:
      dataset: gids
      encoder: glove_small
      architecture: reside
      train: {epochs: 3, batch_size: 16, learning_rate: 1.0e-3, batch_tokens: 8192}
    redsandt: {<<: *gids, architecture: redsandt, max_length: 64}

    # The paper's head on a stock encoder, and its ablations
    paper_head: &paper
      dataset: gids
      encoder: sentence-transformers/all-MiniLM-L6-v2
      summary: attention
      train: {<<: *one_epoch, top_layers: null}
    length_256: {<<: *paper, max_length: 256}
    length_32: {<<: *paper, max_length: 32}
    no_padding: {<<: *paper, pad_slots: 0}
    no_separators: {<<: *paper, separators: false}
    no_markers: {<<: *paper, markers: false}
    cls_summary: {<<: *paper, summary: cls}
    full_padding: {<<: *paper, pad_slots: all}
    masked_names: {<<: *paper, mask_names: 0.5}
    bert_base:
      dataset: gids
      encoder: bert-base-uncased
      train: {<<: *one_epoch, learning_rate: 5.0e-5, top_layers: 4}

    mpare:
      <<: &relx
        dataset: relx
        encoder: multilingual_starter
        train: {epochs: 4, batch_size: 8, learning_rate: 1.0e-4, top_layers: 4, seed: 0}
      max_length: 256
    mnre: {<<: *relx, architecture: mnre, bag_size: 2}
    matt: {<<: *relx, architecture: att, bag_size: 2}
  contests:
    pare_variant:
      [paper_head, length_256, length_32, no_padding, no_separators, no_markers, cls_summary,
       full_padding, masked_names, bert_base]
  studies:
    seeds: {pare: 3, att: 3, avg: 3, one: 3, cil: 3, mpare: 3, mnre: 3, matt: 3}
    robustness:
      [pare, att, avg, one, cil, distre, pcnn, reside, redsandt, paper_head, masked_names, mpare,
       mnre, matt]
    sample: 200

events:
  datasets:
    meantime: {catalog: meantime, folder: data/meantime}
  models:
    multilingual: &multilingual
      dataset: meantime
      encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      architecture: esci_matching
      word_vectors: glove_small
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
  studies: {seeds: 3, cross_validate: all, robustness: [linear, multilingual, english]}

promotion:
  mode: auto
  margin: 0.0

flows:
  schedules: {}
  # schedules:
  #   weekly: {cron: "0 3 * * 1"}
