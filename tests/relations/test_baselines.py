from factloom.relations.metrics import frequency_baseline, score

GOLD = {("x", "y"): frozenset({"unseen"}), ("y", "x"): frozenset("r")}


def test_every_bag_gets_the_shares_of_the_training_bags():
    train = {("h", str(n)): frozenset(labels) for n, labels in enumerate(["rs", "r", "r", ""])}
    scores = frequency_baseline(train, GOLD)
    assert (scores.pairs, scores.relations) == (list(GOLD), ["r", "s"])
    assert scores.values.tolist() == [[3 / 4, 1 / 4]] * 2


def test_training_data_without_facts_gives_no_candidates():
    assert score(GOLD, frequency_baseline({("a", "b"): frozenset()}, GOLD))["auc"] == 0
