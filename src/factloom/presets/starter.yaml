# The starter preset: trains the models that ship as `starter`, on openly licensed data.
# Each one's card, in factloom/starters/, says how the trained model becomes the shipped folder.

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
