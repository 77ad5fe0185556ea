from factloom.datasets.records import Article
from factloom.events.comparison import trivial_clusterings


def test_each_rule_partitions_long_and_short_articles():
    articles = [Article(7, (2, 3, 5, 9), ("text",) * 4), Article("b", (4,), ("text",))]
    assert trivial_clusterings(articles) == {
        "one_cluster": {"7": [[2, 3, 5, 9]], "b": [[4]]},
        "singletons": {"7": [[2], [3], [5], [9]], "b": [[4]]},
        "first_two_together": {"7": [[2, 3], [5], [9]], "b": [[4]]},
    }
