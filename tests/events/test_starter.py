"""The event models that ship in the package."""

import re
from pathlib import Path

import pytest

import factloom
from factloom.files import write_json_lines
from factloom.learning import saved
from factloom.pipeline.stage import check_settings
from factloom.project import Project
from factloom.scaffold import create_project
from factloom.settings.events import EventSettings
from tests.projects import process, read_lines

ROOT = Path(factloom.__file__).parent / "starters/events"
# Model-written: a headline, two sentences of a fire, an arrest, and a sentence with no event.
ARTICLES = {
    "en": "Fire destroys a warehouse in Leeds\n\n"
    "A fire destroyed a furniture warehouse in Leeds on Monday night, the fire service said. "
    "The blaze broke out at the warehouse shortly before midnight and burned until morning. "
    "Police arrested a 34-year-old man on Tuesday on suspicion of arson. "
    "Click here to subscribe to our newsletter.",
    "es": "Un incendio destruye un almacén en Lugo\n\n"
    "Un incendio destruyó el lunes por la noche un almacén de muebles en Lugo, según los bomberos. "
    "El fuego comenzó en el almacén poco antes de la medianoche y ardió hasta el amanecer. "
    "La policía detuvo el martes a un hombre de 34 años. "
    "Suscríbase a nuestro boletín.",
    "pt": "Incêndio destrói armazém em Braga\n\n"
    "Um incêndio destruiu na segunda-feira um armazém de móveis em Braga, segundo os bombeiros. "
    "O fogo começou no armazém pouco antes da meia-noite e ardeu até de manhã. "
    "A polícia deteve na terça-feira um homem de 34 anos. "
    "Assine a nossa newsletter.",
}
RECIPES = {
    "en": "Leek and potato soup\n\nSlice three leeks and soften them in butter for ten minutes. "
    "Add the potatoes and the stock, and simmer until tender. Blend, season and serve hot.",
    "es": "Sopa de puerros\n\nCorta tres puerros y póchalos en mantequilla durante diez minutos. "
    "Añade las patatas y el caldo y deja que hierva. Tritura, sazona y sirve caliente.",
    "pt": "Sopa de abóbora\n\nCorte a abóbora em cubos e refogue na manteiga por dez minutos. "
    "Junte as batatas e o caldo e deixe ferver. Triture, tempere e sirva quente.",
}


@pytest.mark.parametrize("name", ["en", "es-pt"])
def test_each_has_the_presets_settings_and_names_its_encoders_revision(name, tmp_path):
    create_project(tmp_path, "starter")
    wanted = check_settings(Project(tmp_path)).events.models[f"events_{name.replace('-', '_')}"]
    card, about = saved.read_card(ROOT / name), (ROOT / "README.md").read_text(encoding="utf-8")
    assert EventSettings(**card["settings"]) == wanted
    assert re.fullmatch("[0-9a-f]{40}", card["stock"]["revision"])
    assert card["stock"]["revision"] in about
    assert saved.version(ROOT / name) in about
    assert sum(path.stat().st_size for path in (ROOT / name).iterdir()) < 2**20


@pytest.mark.starters
def test_it_finds_the_events_of_an_article_in_each_language_and_none_in_a_recipe(tmp_path):
    texts = [*ARTICLES.values(), *RECIPES.values()]
    write_json_lines(tmp_path / "in.jsonl", ({"id": n, "text": t} for n, t in enumerate(texts)))
    command = "factloom", "events", "predict", "starter", "in.jsonl", "-o", "events.jsonl"
    done = process(*command, cwd=tmp_path, HF_HUB_OFFLINE="0")
    assert done.status == 0, done.err
    records = read_lines(tmp_path / "events.jsonl")
    events = [record["pred_clusters"] for record in records]
    assert events == [[[1, 2, 3], [4]]] * 3 + [[]] * 3
    versions = [saved.version(ROOT / name) for name in ("en", "es-pt", "es-pt")]
    assert [record["model"] for record in records] == versions * 2
