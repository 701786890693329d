import json
import os
import re
import socket
from base64 import b64decode
from types import SimpleNamespace
from urllib.parse import quote

import cv2
import numpy as np
import pytest
from jinja2 import Template

from lssl_edge.apps.watching.sending import event_queue
from lssl_edge.apps.watching.sending.event_queue import EventQueue
from lssl_edge.apps.watching.sending.home_assistant import retained
from lssl_edge.apps.watching.sending.sender import Sender
from lssl_edge.apps.watching.sending.today import Figures
from lssl_edge.apps.watching.sending.webhook import Webhook
from lssl_edge.apps.watching.status import Status
from lssl_edge.base.errors import InputError
from lssl_edge.base.times import DAY_S
from lssl_edge.gallery import Gallery
from lssl_edge.identity.reidentifier import Reidentifier
from lssl_edge.sources.addresses import parse_address
from tests.clips import passing, write_video
from tests.receivers import MOSQUITTO, PASSWORD, USER, Hook, Mosquitto, Network, wait_until
from tests.stage import Stage, photo


@pytest.fixture
def hook():
    with Hook() as server:
        yield server


@pytest.fixture
def broker(tmp_path):
    pytest.importorskip("paho.mqtt", reason="needs the mqtt extra")
    if not MOSQUITTO:
        pytest.skip("needs Mosquitto")
    server = Mosquitto(tmp_path)
    yield server
    server.stop()


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(event_queue, "_LONGEST_WAIT_S", 0.02)
    monkeypatch.setattr(event_queue, "_FIRST_WAIT_S", 0.02)


def to_broker(broker, password=PASSWORD, topic="", retained=(("lssl-edge/state", "1"),)):
    from lssl_edge.apps.watching.sending.mqtt import Broker

    login = f"{USER}:{quote(password, safe='')}"
    address = parse_address(f"mqtt://{login}@127.0.0.1:{broker.port}/{topic}", ("mqtt",))
    return EventQueue(Broker(address, lambda: dict(retained)))


def test_a_run_reaches_a_broker_and_a_webhook_but_no_proxy(cli, broker, hook, tmp_path):
    frames = [frame for who in (1, 2) for frame in passing(who, 4, 5)]
    video = write_video(tmp_path / "door.avi", frames, fps=5)
    broker.start()
    with Hook() as proxy:
        proxies = dict.fromkeys(("http_proxy", "HTTP_PROXY", "all_proxy"), proxy.url)
        result = cli(
            *("watch", "starter", f"front door={video}", "--json", "--thumbnails"),
            *("--start-time", "2025-03-01T12:00"),
            *("--mqtt", f"mqtt://{USER}:${{SECRET}}@127.0.0.1:{broker.port}/shop/one"),
            *("--webhook", hook.url.replace("//", "//ann:${SECRET}@") + "/für?key=1"),
            env=os.environ | proxies | {"SECRET": PASSWORD, "no_proxy": "", "NO_PROXY": ""},
        )
    assert proxy.requests == []
    assert PASSWORD not in result.stdout + result.stderr

    *printed, summary = map(json.loads, result.stdout.splitlines())
    assert len(summary["people"]) == 2
    extras = ("box", "thumbnail")
    assert [{k: v for k, v in body.items() if k not in extras} for body in hook.bodies] == printed
    path, headers, _ = hook.requests[0]
    assert path == "/f%C3%BCr?key=1"
    assert b64decode(headers["Authorization"].split()[1]).decode() == f"ann:{PASSWORD}"
    new = next(body for body in hook.bodies if body["event"] == "new")
    left, top, right, bottom = new["box"]
    assert bottom == pytest.approx(230, abs=10)
    picture = cv2.imdecode(np.frombuffer(b64decode(new["thumbnail"]), np.uint8), cv2.IMREAD_COLOR)
    there = cv2.resize(frames[new["frame"] - 1][top:bottom, left:right], picture.shape[1::-1])
    assert np.abs(picture.astype(int) - there).mean() < 10

    wait_until(lambda: broker.payloads("shop/one/status") == ["online", "offline"])
    assert list(map(json.loads, broker.payloads("shop/one/events"))) == hook.bodies
    shown = {}
    for topic, payload in broker.heard:
        if topic.startswith("homeassistant/"):
            entity = json.loads(payload)
            template = Template(entity["value_template"])
            values = map(json.loads, broker.payloads(entity["state_topic"]))
            shown[entity["name"]] = [template.render(value_json=state) for state in values]
    assert shown["Visitors today"][-1] == "2"
    assert "1" in shown["Occupancy"]
    assert shown["Occupancy"][-1] == "0"
    assert shown["front door connection"][-2:] == ["ON", "OFF"]


def test_a_sites_lines_and_people_are_sensors_and_events_can_be_chosen(cli, broker, hook, tmp_path):
    write_video(tmp_path / "door.avi", [f for who in (1, 2) for f in passing(who, 4, 5)], fps=5)
    (tmp_path / "site.toml").write_text(
        'gallery = "a.db"\nevents = ["arrived", "crossed"]\nstart-time = "2025-03-01T12:00"\n'
        '[cameras.door]\nsource = "door.avi"\nlines."way/in #1" = "0.5,1 0.5,0"'
    )
    with Gallery(tmp_path / "a.db") as gallery:
        gallery.enroll("Ann/+", [photo(1)], "visitor")
        gallery.enroll("Bo", [photo(7)])
    broker.start()
    mqtt = f"mqtt://{USER}:{quote(PASSWORD, safe='')}@127.0.0.1:{broker.port}"
    command = "watch", "starter", "--config", tmp_path / "site.toml", "--mqtt", mqtt

    def shown(*options):
        broker.heard.clear()
        cli(*command, *options)
        wait_until(lambda: "offline" in broker.payloads("lssl-edge/status"))
        last = dict(broker.heard)
        entities = [json.loads(p) for t, p in last.items() if p and t.startswith("homeassistant/")]
        return {
            each["name"]: Template(each["value_template"]).render(
                value_json=json.loads(last[each["state_topic"]])
            )
            for each in entities
            if each["state_topic"] in last
        }

    expected = {"Ann/+ present": "ON", "Bo present": "OFF"}
    expected |= {"way/in #1 in today": "2", "way/in #1 out today": "0"}
    assert shown("--webhook", hook.url).items() >= expected.items()
    told = [(body["event"], body["name"], body["role"]) for body in hook.bodies]
    assert sorted(told, key=str) == [
        (kind, name, "visitor") for kind in ("arrived", "crossed") for name in ("Ann/+", None)
    ]
    cli("gallery", "forget", tmp_path / "a.db", "Bo")
    shown("--seconds", 3)
    assert broker.payloads("lssl-edge/people/Bo")[-1] == ""
    assert "no 'came'" in cli(*command, "--events", "came", status=2).stderr


def test_the_sensors_follow_corrections_and_outlast_a_restart(broker):
    def shown_after(seconds):
        sender = Sender(f"mqtt://{USER}:{quote(PASSWORD, safe='')}@{host}", [], thumbnails=False)
        broker.heard.clear()
        sender.start(gallery, ["door"])
        results = stage.play(lambda t: [(3, min(30 + 100 * t, 240), 230, 120)], seconds)[-1]
        frame = SimpleNamespace(camera="door", time_s=stage.time_s)
        sender.on_results(SimpleNamespace(frame=frame, boxes_xyxy=np.zeros((1, 4))), results)
        sender.finish()
        wait_until(lambda: "offline" in broker.payloads("lssl-edge/status"))
        return json.loads(broker.payloads("lssl-edge/state")[-1])

    broker.start()
    with Reidentifier("starter") as reidentifier:
        stage, gallery, host = Stage(reidentifier), reidentifier.gallery, f"127.0.0.1:{broker.port}"
        stage.walk(4), stage.wait(DAY_S), stage.walk(1), stage.walk(2)
        assert shown_after(5) == {"occupancy": 1, "visitors": 3}
        gallery.merge(2, 3), gallery.dismiss(4)
        assert shown_after(1) == {"occupancy": 0, "visitors": 1}


def test_events_wait_for_a_broker_that_is_down_and_states_are_published_again(broker):
    sending, news = to_broker(broker), []

    def hears(*kinds):
        wait_until(lambda: news.extend(sending.take_news()) or len(news) == len(kinds))
        assert tuple(notice.kind for notice in news) == kinds

    hears("receiver_lost")
    broker.start()
    hears("receiver_lost", "receiver_back")
    sending.send(b"before")
    wait_until(lambda: broker.payloads("lssl-edge/events") == ["before"])
    broker.stop()
    hears("receiver_lost", "receiver_back", "receiver_lost")
    broker.heard.clear()
    broker.start()
    sending.send(b"after")
    sending.finish()
    wait_until(lambda: broker.payloads("lssl-edge/events") == ["after"])
    assert broker.payloads("lssl-edge/state") == ["1"]


def test_the_will_of_a_lost_connection_does_not_overwrite_online(broker):
    broker.start()
    with Network(broker) as network:
        sending = to_broker(network)
        wait_until(lambda: broker.payloads("lssl-edge/state"))
        near, far = network.links[0]
        near.shutdown(socket.SHUT_RDWR)
        wait_until(lambda: len(broker.payloads("lssl-edge/state")) == 2)
        far.close()  # Only now would the broker notice the loss.
        sending.send(b"event")
        wait_until(lambda: broker.payloads("lssl-edge/events"))
        assert broker.payloads("lssl-edge/status")[-1] == "online"
        sending.finish()


def test_what_a_broker_refuses_is_reported_and_holds_up_nothing_else(broker, tmp_path):
    rights = ["read #", "write lssl-edge/status", "write lssl-edge/events"]
    (tmp_path / "acl").write_text("\ntopic ".join([f"user {USER}", *rights]))
    broker.configure(f"acl_file {tmp_path / 'acl'}")
    broker.start()
    sending = to_broker(broker)
    sending.send(b"event")
    sending.finish()
    [notice] = sending.take_news()
    assert (notice.kind, "lssl-edge/state" in notice.message) == ("receiver_refused", True)
    wait_until(lambda: broker.payloads("lssl-edge/events") == ["event"])

    sending = to_broker(broker, topic="other")
    sending.send(b"event")
    sending.finish()
    [notice] = [notice for notice in sending.take_news() if notice.kind == "dropped"]
    assert "other/events (Not authorized)" in notice.message


@pytest.mark.parametrize("only_mqtt_3", [False, True])
def test_events_reach_a_broker_that_retains_nothing_or_lacks_mqtt_5(broker, only_mqtt_3):
    broker.configure(f"retain_available {str(only_mqtt_3).lower()}")
    broker.start()
    with Network(broker, only_mqtt_3) as network:
        sending = to_broker(network)
        sending.send(b"event")
        sending.finish()
    assert sending.take_news() == []
    wait_until(lambda: broker.payloads("lssl-edge/events") == ["event"])


def test_a_camera_that_is_gone_is_removed_from_home_assistant(broker):
    def run(topic, *cameras):
        payloads = retained(topic, Status(cameras), Figures())
        sending = to_broker(broker, topic=topic, retained=payloads)
        sending.finish()
        return set(payloads)

    broker.start()
    run("shop", "door", "till")
    wanted = run("shop/back", "till") | run("shop", "door", "yard")
    wait_until(lambda: broker.payloads("shop/status").count("offline") == 2)
    kept = {topic for topic, payload in dict(broker.heard).items() if payload}
    assert kept == wanted | {"shop/status", "shop/back/status"}


def test_a_wrong_password_is_named_as_the_cause_and_not_shown(broker):
    broker.start()
    sending = to_broker(broker, "mistaken")
    sending.send(b"event")
    sending.finish()
    lost, dropped = sending.take_news()
    assert "Check the user and the password" in lost.message
    assert "mistaken" not in json.dumps(lost.as_json())
    assert (dropped.kind, dropped.details["count"]) == ("dropped", 1)


def test_a_stuck_receiver_loses_the_oldest_events_and_they_are_counted(hook):
    hook.awake.clear()
    sending = EventQueue(Webhook(parse_address(hook.url)), capacity=3)
    sending.send(b"0")
    wait_until(lambda: hook.requests)
    for number in range(1, 10):
        sending.send(b"%d" % number)
    assert [(n.kind, n.details["count"]) for n in sending.take_news()] == [("dropped", 6)]
    hook.awake.set()
    sending.finish()
    assert hook.bodies == [0, 7, 8, 9]
    assert sending.take_news() == []


@pytest.mark.parametrize(
    ("statuses", "tries", "news"),
    [
        ([503] * 6, 7, ["receiver_lost", "receiver_back"]),
        ([500] * 4, 4, ["receiver_lost", "receiver_back", "dropped"]),
        ([404], 1, ["dropped"]),
        ([307], 1, ["dropped"]),
    ],
)
def test_an_event_is_sent_again_only_if_that_may_help(hook, statuses, tries, news):
    hook.statuses += statuses
    sending = EventQueue(Webhook(parse_address(hook.url)))
    sending.send(b"1")
    sending.send(b"2")
    wait_until(lambda: 2 in hook.bodies)
    sending.finish()
    assert hook.bodies == [1] * tries + [2]
    assert [notice.kind for notice in sending.take_news()] == news


def test_any_camera_names_give_distinct_topics_that_home_assistant_accepts():
    names = ["a b", "a/b", "a_b", "門", "#"]
    today = Figures(0, dict.fromkeys(names, ("staff", True)), dict.fromkeys(names, (0, 0)))
    payloads = retained("shop/one", Status(names), today)
    topics = {topic: json.loads(each) for topic, each in payloads.items() if "/config" in topic}
    assert len({entity["unique_id"] for entity in topics.values()}) == 2 + 5 * (4 + 1 + 2)
    assert len(payloads) - len(topics) == 1 + 5 * 3
    assert all(re.fullmatch(r"homeassistant(/[\w-]+){3}/config", t, re.ASCII) for t in topics)


@pytest.mark.parametrize(
    ("mqtt", "webhook", "cause"),
    [
        ("ann:secret@127.0.0.1", None, "begins mqtt://"),
        ("mqtt://ann:secret@127.0.0.1/a/#", None, "cannot hold"),
        ("mqtt://ann:secret@127.0.0.1:99999", None, "no valid host or port"),
        (None, "mqtt://ann:secret@127.0.0.1", "begins https://"),
        (None, "http://ann:secret@", "no valid host"),
    ],
)
def test_a_wrong_address_is_refused_without_its_password(mqtt, webhook, cause):
    pytest.importorskip("paho.mqtt", reason="needs the mqtt extra")
    with pytest.raises(InputError, match=cause) as error:
        Sender(mqtt, [webhook] if webhook else [], thumbnails=False)
    assert "secret" not in str(error.value)
