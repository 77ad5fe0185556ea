"""Joining events across articles."""

import pytest


def test_one_event_in_several_articles(desk):
    fire = "A fire destroyed the [Tellby/ORG] warehouse in [Varnholt/LOC] on [Monday/TIME]!"
    desk.add(a={"text": fire, "date": "2024-05-07"}, other="Teachers began a strike over pay!")
    first = {event["title"]: event["id"] for event in desk.export("events")}
    report = desk.add(
        b={
            "text": "The [Tellby/ORG] warehouse burned in a fire in [Varnholt/LOC]! "
            "Insurers promised quick payment!",
            "date": "2024-05-06",
        },
    )
    events = {event["title"]: event for event in desk.export("events")}
    event = events[fire]
    assert (event["id"], [each["article"] for each in event["sentences"]]) == (
        first[fire],
        ["a", "b"],
    )
    assert (event["date"], event["participants"]) == ("2024-05-06", ["Tellby", "Varnholt"])
    assert events["Insurers promised quick payment!"]["story"] == event["story"]
    assert events["Teachers began a strike over pay!"]["story"] != event["story"]
    assert report["top_events"] == ["2024-05-06 Insurers promised quick payment!"]
    desk.json("remove", "a")
    event = next(each for each in desk.export("events") if each["id"] == first[fire])
    assert event["title"].startswith("The [Tellby/ORG] warehouse burned")


def test_like_news_of_another_year_is_another_story(desk):
    desk.add(
        a={"text": "Floods closed the Varnholt bridge and a school!", "date": "2024-05-06"},
        b={"text": "Floods closed the Varnholt airport to all planes!", "date": "2024-05-07"},
        c={"text": "Floods closed the Varnholt museum and its cellars!", "date": "2025-05-06"},
    )
    assert [len(event["sentences"]) for event in desk.export("events")] == [1, 2]


def test_events_that_the_model_kept_apart_stay_apart(desk):
    desk.add(a="Floods closed the Varnholt bridge!")
    desk.add(b="Floods closed the Varnholt bridge! Floods closed the Varnholt school!")
    assert sorted(len(event["sentences"]) for event in desk.export("events")) == [1, 2]


def test_like_words_months_later_are_another_event(desk):
    desk.add(
        a={"text": "[Mira Osk/PER] became chief of [Tellby Systems/ORG]!", "date": "2024-01-10"},
        b={"text": "[Mira Osk/PER] quit as chief of [Tellby Systems/ORG]!", "date": "2024-03-02"},
    )
    assert [event["date"] for event in desk.export("events")] == ["2024-03-02", "2024-01-10"]


STORY = " Tellby of Varnholt makes hinges, latches and bolts for Norvik."
BLAZE = "A blaze gutted the Tellby warehouse in Varnholt!" + STORY


@pytest.mark.parametrize(
    ("other", "events"),
    [
        ("An inferno consumed a depot!", 1),
        ("A guard was arrested at the depot in Varnholt by Tellby's gate!", 2),
    ],
)
def test_what_happened_counts_beside_the_words(other, events, desk):
    desk.add(a=BLAZE)
    desk.add(b=other + STORY)
    found = desk.export("events")
    assert (len(found), len({event["story"] for event in found})) == (events, 1)
    assert desk.json("remove", "a", "b")["removed_events"] == events


def test_the_vectors_of_two_models_are_not_compared(desk):
    desk.add(a=BLAZE)
    desk.add("--events", "other", b="An inferno consumed a depot!" + STORY)
    assert len(desk.export("events")) == 2


FIRE = "A fire destroyed the Tellby warehouse in Varnholt on Monday!"


@pytest.mark.parametrize(
    ("later", "date", "events"),
    [
        ("A court ruled today on the fire at the Tellby warehouse in Varnholt!", "2024-05-08", 2),
        ("A court ruled on the fire at the Tellby warehouse in Varnholt!", "2024-05-14", 2),
        ("Police on Tuesday held a man for Monday's Tellby warehouse fire!", "2024-05-07", 2),
        ("The Tellby warehouse in Varnholt burned in a fire on Monday!", "2024-05-10", 1),
        ("The Tellby warehouse in Varnholt burned in a fire yesterday!", "2024-05-07", 1),
        (FIRE, "2024-05-16", 1),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_what_happens_later_is_a_new_event_of_the_same_story(later, date, events, order, desk):
    for name, text, day in [("a", FIRE, "2024-05-06"), ("b", later, date)][::order]:
        desk.add(**{name: {"text": text, "date": day}})
    found = desk.export("events")
    assert (len(found), len({event["story"] for event in found})) == (events, 1)


@pytest.mark.parametrize(
    ("language", "first", "second"),
    [
        ("es", "Los dueños de una de las minas del sur la cerraron!", "Los hijos de una de las "
         "reinas del norte la visitaron!"),
        ("pt", "Os donos de uma das minas do sul não a fecharam!", "Os filhos de uma das rainhas "
         "do norte não a visitaram!"),
    ],
)  # fmt: skip
def test_function_words_make_no_story(language, first, second, desk):
    about = {"language": language, "date": "2024-05-06"}
    desk.add(a={"text": first} | about, b={"text": second} | about)
    assert len({event["story"] for event in desk.export("events")}) == 2
