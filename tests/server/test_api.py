import base64
import io
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from helpers import LIGHTS, PEOPLE, run, side_by_side
from PIL import Image

from facenis.demo import photo_of
from facenis.server.middleware import LARGEST_UPLOAD, MOST_REQUESTS


def upload(person, light="side-lit"):
    return "photo", (str(photo_of(person, light)), photo_of(person, light).read_bytes())


def start_upload(client, length):
    """A connection that has sent its headers, and no body yet."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 30)
    head = f"POST /identify HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
    head += f"Authorization: {client.headers['Authorization']}\r\nExpect: 100-continue\r\n"
    connection.sendall(f"{head}Content-Type: multipart/form-data; boundary=x\r\n\r\n".encode())
    return connection


def test_the_answers_are_the_command_lines(client):
    photo = photo_of("Ana", "side-lit")
    for path, fields, command in [
        ("/identify", {"top": 2}, ["identify", photo, "--top", 2]),
        ("/verify", {"person": "bo"}, ["verify", "bo", photo]),
    ]:
        answer = client.post(path, files=[upload("Ana")], data=fields).json()
        assert run(*command, "--format", "jsonl").lines in (answer, [answer])
    assert client.get("/people").json() == run("gallery", "list", "--format", "jsonl").lines
    why = client.post("/explain", files=[upload("Ana")]).json()
    assert Image.open(io.BytesIO(base64.b64decode(why["picture"].split(",")[1]))).width > 500
    steps = [base64.b64decode(step["picture"].split(",")[1]) for step in why["steps"]]
    assert min(Image.open(io.BytesIO(step)).convert("L").getextrema()[1] for step in steps) > 60
    assert why["sentence"].startswith("This is Ana")


def test_enrolling_and_removing(client, gallery):
    photos = [upload("stranger", "even"), upload("Bo"), ("photo", ("torn.jpg", b"words"))]
    outcomes = client.post("/people", files=photos, data={"person": "A/B é"}).json()
    assert [outcome["status"] for outcome in outcomes] == ["enrolled", "refused", "error"]
    assert gallery.identify(photo_of("stranger", "side-lit"))[0].person == "A/B é"
    assert client.get("/portraits/A%2FB é").headers["content-type"] == "image/jpeg"
    assert [client.delete("/people/a%2Fb é").status_code for _ in range(2)] == [204, 404]
    assert client.post("/identify", files=[upload("stranger")]).json()[0]["status"] == "unknown"


def test_nothing_but_the_page_and_health_is_had_without_the_token(client, link, gallery):
    assert link.startswith("http://127.0.0.1:")
    paths, token = client.get("/openapi.json").json()["paths"], client.headers.pop("Authorization")
    assert client.get("/health").json() == {"status": "ok"}
    for headers in ({}, {"Authorization": token[:-1]}, {"Cookie": f"token={token[7:]}"}):
        answers = [
            client.request(method, path.replace("{person}", "Ana"), headers=headers)
            for path, methods in paths.items()
            for method in methods
            if path != "/health"
        ]
        assert (len(answers), {answer.status_code for answer in answers}) == (28, {401})
    asked = {"Origin": "http://localhost:1", "Access-Control-Request-Method": "DELETE"}
    assert "access-control-allow-origin" not in client.options("/people/Ana", headers=asked).headers
    assert len(gallery.people()) == 5


def test_bad_requests_name_their_cause_and_no_path_is_read(client):
    pair = io.BytesIO()
    side_by_side("Ana", "Bo").save(pair, "PNG")
    for path, files, fields, cause in [
        ("/identify", {"photo": (None, str(photo_of("Ana", "even")))}, {}, "not a path or URL"),
        ("/identify", {"photo": b"words"}, {}, "not an image"),
        ("/identify", [upload("Ana")], {"false_match_rte": "0.1%"}, "false_match_rte"),
        ("/identify", [upload("Ana")], {"false_match_rate": "9"}, "rate"),
        ("/verify", {"photo": pair.getvalue()}, {"person": "Ana"}, "2 faces"),
        ("/identify", [upload("Ana")], {"smallest_face": "3"}, "16 px or more"),
        ("/identify", None, {"photo": "door.jpg"}, "multipart"),
        ("/identify", [upload("Ana"), upload("Bo")], {}, "only once"),
        ("/verify", [upload("Ana")], {"person": ["Bo", "Ana"]}, "only once"),
        ("/people", [upload("stranger")], {"person": " "}, "name"),
    ]:
        answer = client.post(path, files=files, data=fields)
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text


def test_errors_name_the_file_and_no_flag_or_librarys_words(client):
    pair, blank = io.BytesIO(), io.BytesIO()
    side_by_side("Ana", "Bo").save(pair, "PNG")
    Image.new("RGB", (300, 300)).save(blank, "PNG")
    two, torn = ("two.png", pair.getvalue()), ("torn.png", pair.getvalue()[:9000])

    def post(path, photo, **fields):
        return client.post(path, files={"photo": photo}, data=fields).json()

    several = post("/verify", two, person="Ana")["detail"]
    assert re.fullmatch(r"two\.png: .* choose with face=center, largest or a number", several)
    assert post("/identify", torn)["detail"] == "torn.png: the image is damaged: save it again"
    assert post("/identify", two, top="many")["detail"] == "top: give a whole number"
    assert post("/identify", blank.getvalue())[0]["reason"].endswith("try smallest_face=16")
    assert "force=true" in post("/people", upload("Bo")[1], person="Cy")[0]["reason"]
    assert "/docs lists" in client.get("/identify").json()["detail"]


def test_a_refusal_has_a_code_and_names_whoever_is_in_the_way(client, gallery):
    def offer(photo, **fields):
        [outcome] = client.post("/people", files=[photo], data={"person": "Cy"} | fields).json()
        return outcome["cause"], outcome["other"], outcome["sample"]

    assert offer(upload("Bo")) == ("same_face", "Bo", None)
    assert offer(upload("Bo", "even")) == ("same_photo", "Bo", None)
    assert offer(upload("stranger", "even"), create=False) == ("not_enrolled", None, None)
    assert gallery.people("Cy") == []
    assert offer(upload("stranger", "even"))[2] == gallery.profile("Cy").samples[0].sample


def test_a_change_that_does_not_fit_is_a_conflict(client, gallery):
    taken = client.post("/rename", files={"person": (None, "Ana"), "to": (None, "bo")})
    assert (taken.status_code, taken.json()["other"]) == (409, "Bo")
    assert taken.json()["detail"].endswith("merge them")
    anas, bos = (gallery.profile(name).samples[0].sample for name in ("Ana", "Bo"))
    assert [client.get(f"/samples/{n}/Ana").status_code for n in (anas, bos)] == [200, 409]
    assert [client.delete(f"/samples/{n}/Ana").status_code for n in (anas, bos)] == [409, 409]


def test_names_are_found_and_sorted_however_they_are_typed(client, gallery):
    names = ["Émile Zola", "José Ñandú", "Mary O’Brien", "Søren-Li", "李娜"]
    for old, new in zip(PEOPLE, reversed(names), strict=True):
        gallery.rename(old, new)

    def found(**query):
        return [one["person"] for one in client.get("/people", params=query).json()]

    assert (found(), found(offset=1, limit=2)) == (names, names[1:3])
    searches = ["EMILE", "nandu jose", "o'brien", "soren li", "李"]
    assert [found(search=search) for search in searches] == [[name] for name in names]


def test_the_kiosks_token_gets_names_and_nothing_else(client):
    paths = client.get("/openapi.json").json()["paths"]
    client.headers["Authorization"] = f"Bearer {client.get('/setup').json()['kiosk_token']}"
    greetings = [client.post("/greet", files=[upload(who)]).json() for who in ("Ana", "stranger")]
    assert greetings == [{"people": ["Ana"], "faces": 1}, {"people": [], "faces": 1}]
    loose = client.post("/greet", files=[upload("Ana")], data={"false_match_rate": 0.2})
    assert loose.status_code == 422
    others = [(m, path) for path in paths.keys() - {"/greet", "/health"} for m in paths[path]]
    assert {client.request(*call).status_code for call in others} == {403}


def test_too_large_an_upload_is_refused_whether_or_not_it_says_its_length(client):
    with start_upload(client, LARGEST_UPLOAD + 1) as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 413")
    start = b'--x\r\nContent-Disposition: form-data; name="photo"; filename="a"\r\n\r\n'
    chunks = iter([start, *[bytes(10**6)] * (LARGEST_UPLOAD // 10**6 + 1)])
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert client.post("/identify", content=chunks, headers=headers).status_code == 413


def test_overload_gets_503_and_passes(client):
    with ExitStack() as stack:
        for _ in range(MOST_REQUESTS):
            assert (
                stack.enter_context(start_upload(client, 999)).recv(99).startswith(b"HTTP/1.1 100")
            )
        assert (client.get("/people").status_code, client.get("/health").status_code) == (503, 200)
    assert any(client.get("/people").status_code == 200 for _ in range(500))


def test_sixteen_clients_each_get_their_own_answer(client):
    asked = [(person, light) for person in [*PEOPLE, "stranger"] for light in LIGHTS] * 2
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda a: client.post("/identify", files=[upload(*a)]).json(), asked)
    assert [answer[0]["person"] or "stranger" for answer in answers] == [p for p, _ in asked]


def test_health_fails_with_the_gallery(client, gallery):
    gallery.path.unlink()
    assert (client.get("/health").status_code, client.get("/people").status_code) == (503, 503)


@pytest.mark.usefixtures("gallery")
def test_it_does_not_start_on_a_taken_port_or_with_a_weak_token():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "already in use" in run("serve", "--port", port).err
        assert "16 or more" in run("serve", "--port", port, env={"FACENIS_TOKEN": "door"}).err
