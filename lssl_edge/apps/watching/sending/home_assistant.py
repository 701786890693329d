"""A run's states as retained MQTT messages, with those by which Home Assistant discovers them."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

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
_NO_FIGURES = dict.fromkeys(("camera_fps", "processed_fps", "delay_s"))


def discovery(topic: str, cameras: Sequence[str]) -> dict[str, str]:
    """The payload of each configuration topic. All entities belong to one device."""
    node = slug(topic)
    device = {"identifiers": [node], "name": topic, "model": "lssl-edge"}
    groups = [("", "", f"{topic}/state", _OF_SITE)]
    groups += [(f"{slug(c)}_", f"{c} ", _camera_topic(topic, c), _OF_CAMERA) for c in cameras]
    return {
        f"homeassistant/{component}/{node}/{prefix}{key}/config": json.dumps(
            {
                "name": title + name,
                "unique_id": f"{node}_{prefix}{key}",
                "state_topic": state_topic,
                "value_template": "{{ value_json." + key + " }}",
                "availability_topic": f"{topic}/status",
                "device": device,
                **settings,
            }
        )
        for prefix, title, state_topic, entities in groups
        for component, key, name, settings in entities
    }


def states(topic: str, status: Status, visitors: int) -> dict[str, str]:
    """The payload of each state topic."""
    values: dict[str, Any] = {
        _camera_topic(topic, name): {
            "camera": name,
            "state": camera.state,
            "occupancy": len(camera.present),
            "night": camera.night,
            **(_NO_FIGURES | dict(camera.figures)),
        }
        for name, camera in status.cameras.items()
    }
    values[f"{topic}/state"] = {"occupancy": status.occupancy, "visitors": visitors}
    return {name: json.dumps(value) for name, value in values.items()}


def camera_filters(topic: str) -> list[str]:
    """Subscriptions that find the retained topics of any camera, present or former."""
    return [f"homeassistant/+/{slug(topic)}/+/config", f"{topic}/cameras/+"]


def slug(name: str) -> str:
    """A name in the letters that Home Assistant allows in a topic. No two names share one."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:6]
    return name if plain == name else f"{plain[:60]}-{digest}"


def _camera_topic(topic: str, camera: str) -> str:
    return f"{topic}/cameras/{slug(camera)}"
