# The starter preset: trains the models that ship as `starter`, on openly licensed data.
# Each one's card, in factloom/starters/, says how the trained model becomes the shipped folder.

relations:
  datasets:
    en: {folder: data/en, train: train.jsonl, val: val.jsonl}
    en_statuses: {folder: data/en_statuses, train: train.jsonl, val: val.jsonl}
    es_pt: {folder: data/es_pt, train: train.jsonl, val: val.jsonl}
    es_pt_statuses: {folder: data/es_pt_statuses, train: train.jsonl, val: val.jsonl}
  models:
    en_first:
      dataset: en
      architecture: document
      encoder: FacebookAI/roberta-base
      train: {epochs: 1, batch_size: 4, learning_rate: 6.0e-5, top_layers: 8, warmup_share: 0.06}
    en:
      dataset: en_statuses
      architecture: document
      encoder: FacebookAI/roberta-base
      threshold: 0.3
      train: {epochs: 1, batch_size: 8, learning_rate: 3.0e-5, top_layers: 8, warmup_share: 0.06}
    es_pt_first:
      dataset: es_pt
      architecture: document
      encoder: FacebookAI/xlm-roberta-base
      encoder_layers: 8
      train: {epochs: 1, batch_size: 4, learning_rate: 8.0e-5, top_layers: 5, warmup_share: 0.06}
    es_pt:
      dataset: es_pt_statuses
      architecture: document
      encoder: FacebookAI/xlm-roberta-base
      threshold: 0.25
      train: {epochs: 1, batch_size: 12, learning_rate: 6.0e-5, top_layers: 5, warmup_share: 0.06}
  start_from: {en: en_first, es_pt: es_pt_first}

events:
  datasets:
    events_en: {folder: data/events_en, train: train.jsonl, val: val.jsonl}
    events_es_pt: {folder: data/events_es_pt, train: train.jsonl, val: val.jsonl}
  models:
    events_en:
      dataset: events_en
      encoder: sentence-transformers/all-MiniLM-L6-v2
      architecture: linear
      threshold: 0.45
    events_es_pt:
      dataset: events_es_pt
      encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      architecture: linear
      threshold: 0.5

promotion:
  mode: auto
  margin: 0.0

flows:
  schedules: {}
