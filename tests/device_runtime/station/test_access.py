import re
import stat
import urllib.error

import pytest

from device_runtime.station.access import FREE_TRIES, PinGate, TooManyTriesError, read_pin
from device_runtime.station.app import create_failure_app
from device_runtime.station.routes.exchange import MAX_UPLOAD_BYTES
from tests.support.stations import HEADERS, served, station


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_can_neither_read_nor_act(reviewing, headers):
    for path in ("/api/slides", "/fields/1.jpg", "/records.csv", "/backup.zip"):
        assert reviewing.client.get(path, headers=headers).status_code == 403
    response = reviewing.client.post(
        "/api/marks/1", json={"verdict": "not_parasite"}, headers=HEADERS | headers
    )
    assert response.status_code == 403
    assert not any(mark["verdict"] for mark in reviewing.slide["marks"])


def test_a_plain_form_cannot_post(reviewing):
    assert reviewing.client.post(f"{reviewing.path}/finish").status_code == 403


def test_every_route_needs_the_pin(tmp_path, bundle):
    with station(tmp_path, bundle, gate=PinGate("13572468", tmp_path / "tries")) as operator:
        rules = [
            r
            for r in operator.client.application.url_map.iter_rules()
            if r.endpoint not in ("static", "unlock")
        ]
        assert len(rules) > 15
        for rule in rules:
            method = "POST" if "POST" in rule.methods else "GET"
            path = re.sub("<.*?>", "1", rule.rule)
            assert operator.client.open(path, method=method, headers=HEADERS).status_code == 401, (
                path
            )
        assert operator.send("/api/unlock", pin="00000000").status_code == 403
        cookie = operator.send("/api/unlock", pin="1357 2468").headers["Set-Cookie"]
        assert "HttpOnly" in cookie
        assert "SameSite=Strict" in cookie
        assert operator.client.get("/api/slides").status_code == 200
        assert operator.client.get("/", headers={"Host": "10.42.0.1:8080"}).status_code == 401
        assert operator.client.get("/", headers={"Host": "elsewhere.example"}).status_code == 403


def test_tries_are_limited_even_across_a_restart(tmp_path):
    now = [0.0]
    gate = PinGate("13572468", tmp_path / "tries", lambda: now[0])
    assert [gate.enter("1") for _ in range(FREE_TRIES)] == [None] * FREE_TRIES
    restarted = PinGate("13572468", tmp_path / "tries", lambda: now[0])
    for either in (gate, restarted):
        with pytest.raises(TooManyTriesError):
            either.enter("13572468")
    now[0] += 31
    token = restarted.enter("13572468")
    assert restarted.admits(token)
    now[0] += 24 * 3600
    assert not restarted.admits(token)


def test_each_station_gets_its_own_pin(tmp_path):
    assert read_pin(tmp_path / "a") == read_pin(tmp_path / "a") != read_pin(tmp_path / "b")


@pytest.mark.parametrize(
    "body", [b"[]", b"{", b"[" * 15_000, b'{"sample_id": 5}', b'{"sample_id": " "}'], ids=len
)
def test_a_malformed_request_gets_a_message(operator, body):
    response = operator.client.post(
        "/api/slides", data=body, content_type="application/json", headers=HEADERS
    )
    assert (response.status_code, bool(response.json["error"])) == (400, True)


def test_uploads_have_a_limit(reviewing):
    response = reviewing.send(f"{reviewing.path}/upload", bytes(MAX_UPLOAD_BYTES + 1))
    assert (response.status_code, "40,000,000" in response.json["error"]) == (413, True)


def test_by_default_it_listens_on_loopback_with_private_files(tmp_path):
    with served(tmp_path / "data", "--camera", "none") as running:
        assert running.address.startswith("http://127.0.0.1:")
        running.ask("/api/slides", {"sample_id": "S1"})
    for path in (tmp_path / "data", *(tmp_path / "data").rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_the_program_asks_for_the_pin_when_given_one(tmp_path):
    with served(tmp_path, "--camera", "none", "--pin-file", tmp_path / "pin") as running:
        with pytest.raises(urllib.error.HTTPError, match="401") as refused:
            running.ask("/api/slides")
        refused.value.close()


def test_a_failed_start_is_shown_at_the_usual_address():
    response = create_failure_app("<b>.zip is damaged", loopback_only=True).test_client().get("/")
    assert (response.status_code, "&lt;b&gt;.zip is damaged" in response.text) == (503, True)
