"""Where the catalog's files are published, at fixed commits where the host has them."""

_GITHUB = "https://raw.githubusercontent.com"

OPENNRE = "https://thunlp.oss-cn-qingdao.aliyuncs.com/opennre/benchmark"
GIDS = (
    f"{_GITHUB}/SharmisthaJat/RE-DS-Word-Attention-Models"
    "/ed2faedc30d58fbc7f61afe0e3615111e3317f77/Data/GIDS"
)
REDOCRED = f"{_GITHUB}/tonytan48/Re-DocRED/ccfb54f5ddf5836027c87badda10f6dfc56efaac/data"
FEWREL = f"{_GITHUB}/thunlp/FewRel/278a2315d2138810a379cd8d5718914dc56e2582/data"
RELX = f"{_GITHUB}/boun-tabi/RELX/8bb6109c881bd1efc127d43eaf638cbb3e80321c/Datasets"
ECBPLUS = f"{_GITHUB}/cltl/ecbPlus/3aa071e12fd08fc0705b16bb1841e7a9c5c22420/ECB%2B_LREC2014"
MEANTIME = (
    f"{_GITHUB}/anastasia-zhukova/Diverse_CDCR_datasets"
    "/f266ddc1654b91b4d45067bd66bf962c687a0604/MEANTIME-prep/output_data"
)
DOCRED = (  # a third party's copy of the authors' file
    f"{_GITHUB}/SpikeStriker/732A81_text_mining_research_project"
    "/749e2b5ed8d7b7b36b35d08aa2eb61028094ac35"
)
KNOWLEDGENET = f"{_GITHUB}/diffbot/knowledge-net/abc4ed3ebb88bfde8c1f02709371324ae6347ba0"

# By "dataset/file". The others have no digest that we could confirm.
SHA256 = {
    "docred/train_annotated.json.gz": (
        "0d01cd07cabd7f9077db6ea8628832cf60281b4228ec1ba54647f836a3b17d02"
    ),
    "knowledgenet/human_readable-v10-notest.zip": (
        "062f9468713931272da41a0082c9c52c4a791e4d458d4fa4d15b106714cefd91"
    ),
    "redocred/pid2name.json": "eeedd25512a8e4c2bc06b78009836d27de81807bcba6ed929debd5cd713c07ea",
    "gids/dev.tsv": "9f1255e65680cf25ef2944ce0dee3869a53afaec0451ea1d0b1a3ba593866da5",
    "gids/test.tsv": "d8c5d14259f29c86a9b8de32507903f24107cf29f40dbae6a199e4588cd8e64d",
    "gids/relation2id.txt": "1061444d452a0cce481400e17aa4f74a9fac5e613a9d432258c34a93f7e1ffd0",
    "redocred/dev_revised.json": (
        "051ee1d057204a5d08ef5502beacdadf191245b5eaf0e29ec2c607cf002c016f"
    ),
    "redocred/test_revised.json": (
        "ea673b7ef91e16510d7eb88863d3903e47318dc5653ef361266f27ae3b84723c"
    ),
    "relx/RELX_en.txt": "6bce9ce923c069411c5671a346c52ec5a7f460b0df9373291c570a73e4168a45",
    "relx/RELX_de.txt": "e71242725e42584d0b63fdd0d754cf021a3472bc496fe60fdb9b3deef9d46353",
    "relx/RELX_es.txt": "c99ac0addad2ba1c760a240599507851cfebb82d79eec1568f82fe25b2a60065",
    "relx/RELX_fr.txt": "7c69574f17dd47d9d9bf2b0cfbc442812506c8f0aec2542eb5461f696bc70196",
    "relx_distant/RELX_distant_en.json": (
        "cd331f2ce4811060a8c27b2cc732c67c0465cdd17a1fe7df4acf4e8fc3955ccb"
    ),
    "relx_distant/RELX_distant_de.json": (
        "b139d1365721eaedd8fab4c08e1e953fa62f5ebe6e811adacea2314200b03e35"
    ),
    "relx_distant/RELX_distant_es.json": (
        "7cc729bd4bc62639f5c430dd54f3849cc762db848267cab7dc6eb7924890c5c9"
    ),
    "relx_distant/RELX_distant_fr.json": (
        "8e0bfcce01ac9c9880881c1cb13606dc419898f0bdbd56098362a57525f93300"
    ),
    "meantime/train/conll.csv": (
        "ae60f9e6ccc210760408a2202384751be0e20f2391a6de5aba61b4d15bd52bef"
    ),
    "meantime/val/conll.csv": "2edb6cccff9eed951e18ca251d1ce326ac85c0c10afd19c95ebe9188f284ed0c",
    "meantime/test/conll.csv": "3135a9ff096f13bc22f2661cc90e9cb1f909e6815994f3d599c79fdcd873d4e5",
}
