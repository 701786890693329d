"""A run's states as retained MQTT messages, with those by which Home Assistant discovers them."""

import hashlib
import json
import re
from typing import Any

from lssl_edge.apps.watching.sending.today import Figures
from lssl_edge.apps.watching.status import Status

_PEOPLE = {"unit_of_measurement": "people", "state_class": "measurement", "icon": "mdi:account"}
_DIAGNOSTIC = {"entity_category": "diagnostic", "state_class": "measurement"}

# Each entity's component, the key that it reads from its state, its name and its other settings.
_Entity = tuple[str, str, str, dict[str, str]]
_OF_SITE: list[_Entity] = [
    ("sensor", "occupancy", "Occupancy", _PEOPLE),
    ("sensor", "visitors", "Visitors today", _PEOPLE),
]
_OF_CAMERA: list[_Entity] = [
    ("sensor", "occupancy", "occupancy", _PEOPLE),
    (
        "binary_sensor",
        "state",
        "connection",
        {
            "device_class": "connectivity",
            "value_template": "{{ 'ON' if value_json.state == 'up' else 'OFF' }}",
        },
    ),
    ("sensor", "processed_fps", "frame rate", _DIAGNOSTIC | {"unit_of_measurement": "fps"}),
    ("sensor", "delay_s", "delay", _DIAGNOSTIC | {"unit_of_measurement": "s"}),
]
_OF_PERSON: list[_Entity] = [
    (
        "binary_sensor",
        "present",
        "present",
        {
            "device_class": "presence",
            "value_template": "{{ 'ON' if value_json.present else 'OFF' }}",
        },
    )
]
_OF_LINE: list[_Entity] = [
    ("sensor", "in", "in today", _PEOPLE | {"value_template": "{{ value_json['in'] }}"}),
    ("sensor", "out", "out today", _PEOPLE),
]
_NO_FIGURES = dict.fromkeys(("camera_fps", "processed_fps", "delay_s"))
# By topic: the entities of each of its members, and what their ids begin with.
_GROUPS = {
    "cameras": (_OF_CAMERA, ""),
    "people": (_OF_PERSON, "person-"),
    "lines": (_OF_LINE, "line-"),
}


def retained(topic: str, status: Status, today: Figures) -> dict[str, str]:
    """The payload of each configuration and each state. All entities belong to one device."""
    states: dict[tuple[str, str], dict[str, Any]] = {}
    for name, camera in status.cameras.items():
        figures = {"occupancy": len(camera.present), "night": camera.night, **_NO_FIGURES}
        states["cameras", name] = {
            "camera": name,
            "state": camera.state,
            **figures,
            **camera.figures,
        }
    for name, (role, is_present) in today.people.items():
        states["people", name] = {"name": name, "role": role, "present": is_present}
    for name, (inwards, outwards) in today.lines.items():
        states["lines", name] = {"line": name, "in": inwards, "out": outwards}
    payloads = _discovery(topic, f"{topic}/state", "", "", _OF_SITE)
    payloads[f"{topic}/state"] = {"occupancy": status.occupancy, "visitors": today.visitors}
    for (group, name), state in states.items():
        (entities, prefix), own = _GROUPS[group], f"{topic}/{group}/{slug(name)}"
        payloads |= _discovery(topic, own, f"{prefix}{slug(name)}_", f"{name} ", entities)
        payloads[own] = state
    return {name: json.dumps(payload) for name, payload in payloads.items()}


def own_filters(topic: str) -> list[str]:
    """Subscriptions that find the retained topics of cameras, people and lines that have gone."""
    return [f"homeassistant/+/{slug(topic)}/+/config", *(f"{topic}/{group}/+" for group in _GROUPS)]


def _discovery(
    topic: str, state_topic: str, prefix: str, title: str, entities: list[_Entity]
) -> dict[str, dict[str, Any]]:
    node = slug(topic)
    return {
        f"homeassistant/{component}/{node}/{prefix}{key}/config": {
            "name": title + name,
            "unique_id": f"{node}_{prefix}{key}",
            "state_topic": state_topic,
            "value_template": "{{ value_json." + key + " }}",
            "availability_topic": f"{topic}/status",
            "device": {"identifiers": [node], "name": topic, "model": "lssl-edge"},
            **settings,
        }
        for component, key, name, settings in entities
    }


def slug(name: str) -> str:
    """A name in the letters that Home Assistant allows in a topic. No two names share one."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:6]
    return name if plain == name else f"{plain[:60]}-{digest}"
