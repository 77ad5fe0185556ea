"""Running stages: the graph, code stamps, overrides and calling DVC."""
