"""Running a project: its settings, its graph of stages, upgrades and servers."""
