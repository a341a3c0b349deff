import json
from itertools import takewhile

from tests.support.dashboard import in_another_process


def next_event(lines):
    fields = dict(line.split(": ", 1) for line in takewhile(bool, lines))
    return (fields["event"], json.loads(fields["data"])) if "event" in fields else next_event(lines)


def test_an_event_arrives_from_a_process_that_creates_the_store(client):
    with client.stream("GET", "/events") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        in_another_process(r"store.events.add(EVOLUTION_PROGRESS, {'lastChange': 'two\n\nlines'})")
        assert next_event(response.iter_lines()) == (
            "testgen_evolution_progress",
            {"lastChange": "two\n\nlines"},
        )


def test_a_stream_resumes_after_the_last_event_seen(client, store):
    for number in (1, 2, 3):
        store.events.add("counted", {"number": number})
    for query, headers, first in [("after=1", {}, 2), ("after=1", {"Last-Event-ID": "2"}, 3)]:
        with client.stream("GET", f"/events?{query}", headers=headers) as response:
            assert next_event(response.iter_lines()) == ("counted", {"number": first})
    for query in ("after=999", "after=soon"):
        with client.stream("GET", f"/events?{query}") as response:
            store.events.add("asked", {"query": query})
            assert next_event(response.iter_lines()) == ("asked", {"query": query})
