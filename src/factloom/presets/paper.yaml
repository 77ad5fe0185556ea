# The paper preset: the papers' datasets, models, settings and studies, for a GPU.
# `factloom run --plan` lists the trainings. Delete the entries that you can spare:
# those named like nyt10d_r1_b32 are the paper's grid of rates (1e-5, 2e-5) and batch sizes.
# `pad_slots: all` gives the paper's exact padding, at several times the cost.
#
# NYT-10d, NYT-10m and Wiki-20m are downloaded from OpenNRE's host, which is often down. DiS-ReX is
# downloaded by hand (github.com/dair-iitd/DiS-ReX), and CASE 2021 needs a signed form. Files that
# you obtain go in each dataset's `folder`; `factloom run` goes on with the datasets that it has.

relations:
  datasets:
    nyt10d: {catalog: nyt10d, folder: data/nyt10d, optional: true}
    nyt10m: {catalog: nyt10m, folder: data/nyt10m, optional: true}
    wiki20m: {catalog: wiki20m, folder: data/wiki20m, optional: true}
    disrex: {catalog: disrex, folder: data/disrex, optional: true}
  models:
    pare: &nyt10d
      dataset: nyt10d
      encoder: bert-base-uncased
      summary: attention
      prime_classifier: false
      train: &nyt10d_train
        epochs: 2
        batch_size: 16
        learning_rate: 2.0e-5
        head_learning_rate: 2.0e-5
        warmup_examples: 30000
        clip_norm: null
        device: auto
    nyt10d_r1_b16: {<<: *nyt10d, train: {<<: [&rate1 {learning_rate: 1.0e-5, head_learning_rate: 1.0e-5}, *nyt10d_train], batch_size: 16}}
    nyt10d_r1_b32: {<<: *nyt10d, train: {<<: [*rate1, *nyt10d_train], batch_size: 32}}
    nyt10d_r1_b64: {<<: *nyt10d, train: {<<: [*rate1, *nyt10d_train], batch_size: 64}}
    nyt10d_r2_b32: {<<: *nyt10d, train: {<<: [&rate2 {learning_rate: 2.0e-5, head_learning_rate: 2.0e-5}, *nyt10d_train], batch_size: 32}}
    nyt10d_r2_b64: {<<: *nyt10d, train: {<<: [*rate2, *nyt10d_train], batch_size: 64}}
    nyt10d_att: &nyt10d_rival
      dataset: nyt10d
      encoder: bert-base-uncased
      architecture: att
      max_length: 128
      prime_classifier: false
      train: *nyt10d_train
    nyt10d_cil: {<<: *nyt10d_rival, architecture: cil, bag_size: 3}
    nyt10d_distre: {<<: *nyt10d_rival, architecture: distre, encoder: openai-community/gpt2}
    length_256: {<<: *nyt10d, max_length: 256}
    length_32: {<<: *nyt10d, max_length: 32}
    no_padding: {<<: *nyt10d, pad_slots: 0}
    no_separators: {<<: *nyt10d, separators: false}
    no_markers: {<<: *nyt10d, markers: false}
    cls_summary: {<<: *nyt10d, summary: cls}
    nyt10d_pcnn:
      <<: *nyt10d_rival
      architecture: pcnn
      encoder: glove
      train: {epochs: 15, batch_size: 160, learning_rate: 1.0e-3}
    # These two need Stanza's English models: python -c "import stanza; stanza.download('en')"
    nyt10d_reside:
      <<: *nyt10d_rival
      architecture: reside
      encoder: glove
      max_length: 106
      bag_size: 64
      train: {epochs: 10, batch_size: 32, learning_rate: 1.0e-3, weight_decay: 1.0e-3, warmup_share: 0, clip_norm: null}
    nyt10d_redsandt:
      <<: *nyt10d_rival
      architecture: redsandt
      encoder: bert-base-cased
      max_length: 64
      bag_size: 2
      train: {<<: *rate2, epochs: 3, batch_size: 32, top_layers: 4, weight_decay: 1.0e-3, warmup_share: 0.001, clip_norm: null}

    pare_nyt10m: &nyt10m
      dataset: nyt10m
      encoder: bert-base-uncased
      summary: attention
      prime_classifier: false
      train: &nyt10m_train
        epochs: 5
        batch_size: 32
        learning_rate: 1.0e-5
        head_learning_rate: 1.0e-5
        warmup_examples: 30000
        clip_norm: null
        device: auto
    nyt10m_r1_b16: {<<: *nyt10m, train: {<<: [*rate1, *nyt10m_train], batch_size: 16}}
    nyt10m_r1_b64: {<<: *nyt10m, train: {<<: [*rate1, *nyt10m_train], batch_size: 64}}
    nyt10m_r2_b16: {<<: *nyt10m, train: {<<: [*rate2, *nyt10m_train], batch_size: 16}}
    nyt10m_r2_b32: {<<: *nyt10m, train: {<<: [*rate2, *nyt10m_train], batch_size: 32}}
    nyt10m_r2_b64: {<<: *nyt10m, train: {<<: [*rate2, *nyt10m_train], batch_size: 64}}
    nyt10m_att: &nyt10m_rival
      dataset: nyt10m
      encoder: bert-base-uncased
      architecture: att
      max_length: 128
      prime_classifier: false
      train: *nyt10m_train
    nyt10m_avg: {<<: *nyt10m_rival, architecture: avg}
    nyt10m_one: {<<: *nyt10m_rival, architecture: one}
    nyt10m_cil: {<<: *nyt10m_rival, architecture: cil, bag_size: 3}

    pare_wiki20m: &wiki20m
      dataset: wiki20m
      encoder: bert-base-uncased
      summary: attention
      prime_classifier: false
      train: &wiki20m_train
        epochs: 5
        batch_size: 32
        learning_rate: 2.0e-5
        head_learning_rate: 2.0e-5
        warmup_examples: 30000
        clip_norm: null
        device: auto
    wiki20m_r1_b16: {<<: *wiki20m, train: {<<: [*rate1, *wiki20m_train], batch_size: 16}}
    wiki20m_r1_b32: {<<: *wiki20m, train: {<<: [*rate1, *wiki20m_train], batch_size: 32}}
    wiki20m_r1_b64: {<<: *wiki20m, train: {<<: [*rate1, *wiki20m_train], batch_size: 64}}
    wiki20m_r2_b16: {<<: *wiki20m, train: {<<: [*rate2, *wiki20m_train], batch_size: 16}}
    wiki20m_r2_b64: {<<: *wiki20m, train: {<<: [*rate2, *wiki20m_train], batch_size: 64}}
    wiki20m_att: &wiki20m_rival
      dataset: wiki20m
      encoder: bert-base-uncased
      architecture: att
      max_length: 128
      prime_classifier: false
      train: *wiki20m_train
    wiki20m_avg: {<<: *wiki20m_rival, architecture: avg}
    wiki20m_one: {<<: *wiki20m_rival, architecture: one}
    wiki20m_cil: {<<: *wiki20m_rival, architecture: cil, bag_size: 3}

    mpare: &disrex
      dataset: disrex
      encoder: bert-base-multilingual-uncased
      summary: attention
      prime_classifier: false
      train: &disrex_train
        epochs: 5
        batch_size: 32
        learning_rate: 2.0e-5
        head_learning_rate: 2.0e-5
        warmup_examples: 30000
        clip_norm: null
        device: auto
    disrex_r1_b16: {<<: *disrex, train: {<<: [*rate1, *disrex_train], batch_size: 16}}
    disrex_r1_b32: {<<: *disrex, train: {<<: [*rate1, *disrex_train], batch_size: 32}}
    disrex_r1_b64: {<<: *disrex, train: {<<: [*rate1, *disrex_train], batch_size: 64}}
    disrex_r2_b16: {<<: *disrex, train: {<<: [*rate2, *disrex_train], batch_size: 16}}
    disrex_r2_b64: {<<: *disrex, train: {<<: [*rate2, *disrex_train], batch_size: 64}}
    disrex_att: &disrex_rival
      dataset: disrex
      encoder: bert-base-multilingual-uncased
      architecture: att
      max_length: 128
      prime_classifier: false
      train: *disrex_train
    disrex_avg: {<<: *disrex_rival, architecture: avg}
    disrex_one: {<<: *disrex_rival, architecture: one}
    disrex_mnre: {<<: *disrex_rival, architecture: mnre}
    # No pcnn: GloVe is English. Add one whose `encoder` is a file of multilingual word vectors.

  contests:
    pare:
      [pare, nyt10d_r1_b16, nyt10d_r1_b32, nyt10d_r1_b64, nyt10d_r2_b32, nyt10d_r2_b64]
    pare_nyt10m:
      [pare_nyt10m, nyt10m_r1_b16, nyt10m_r1_b64, nyt10m_r2_b16, nyt10m_r2_b32, nyt10m_r2_b64]
    pare_wiki20m:
      [pare_wiki20m, wiki20m_r1_b16, wiki20m_r1_b32, wiki20m_r1_b64, wiki20m_r2_b16, wiki20m_r2_b64]
    mpare:
      [mpare, disrex_r1_b16, disrex_r1_b32, disrex_r1_b64, disrex_r2_b16, disrex_r2_b64]
  studies:
    robustness:
      [pare, nyt10d_cil, pare_nyt10m, nyt10m_att, nyt10m_avg, nyt10m_one, nyt10m_cil, pare_wiki20m,
       wiki20m_cil, mpare, disrex_att, disrex_avg, disrex_one, disrex_mnre]

events:
  datasets:
    case2021: {catalog: case2021, folder: data/case2021, optional: true}
  models:
    mbert: &mbert
      dataset: case2021
      encoder: bert-base-multilingual-cased
      architecture: esci
      max_length: 283
      similarity_tags:
        [NOUN, ADJ, VERB, ADV, PERSON, NORP, FAC, ORG, GPE, LOC, PRODUCT, EVENT, WORK_OF_ART, LANGUAGE]
      train:
        epochs: 10
        batch_size: 16
        learning_rate: 2.0e-5
        head_learning_rate: 2.0e-5
        warmup_share: 0
        device: auto
    mbert_pos: {<<: *mbert, pos: true}
    mbert_basic: {<<: *mbert, pos: true, similarities: basic}
    mbert_extended: {<<: *mbert, pos: true, similarities: extended}
    bert: &bert
      <<: *mbert
      encoder: bert-base-cased
      # The paper used Google (`backend: google`). Sending it the CASE data may breach that data's terms.
      translate: {backend: local}
    bert_pos: {<<: *bert, pos: true}
    bert_basic: {<<: *bert, pos: true, similarities: basic}
    bert_extended: {<<: *bert, pos: true, similarities: extended}
  contests:
    esci: [bert, bert_pos, bert_basic, bert_extended, mbert, mbert_pos, mbert_basic, mbert_extended]
    esci_english: [bert, bert_pos, bert_basic, bert_extended]
    esci_multilingual: [mbert, mbert_pos, mbert_basic, mbert_extended]
  studies: {cross_validate: all, robustness: all}

promotion:
  mode: auto
  margin: 0.0

flows:
  schedules: {}
  # schedules:
  #   weekly: {cron: "0 3 * * 1"}
