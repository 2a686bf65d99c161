"""The few device plugin messages that we use. No Python package carries them, and only field numbers travel."""

from typing import Any

from google.protobuf import descriptor_pb2, message_factory

# Field name to (number, type). A type in brackets repeats.
_SHAPES: dict[str, dict[str, tuple[int, str]]] = {
    "RegisterRequest": {"version": (1, "string"), "endpoint": (2, "string"), "resource_name": (3, "string")},
    "Options": {"get_preferred_allocation_available": (2, "bool")},
    "NumaNode": {"id": (1, "int64")},
    "Topology": {"nodes": (1, "[NumaNode]")},
    "Device": {"id": (1, "string"), "health": (2, "string"), "topology": (3, "Topology")},
    "DeviceList": {"devices": (1, "[Device]")},
    "DeviceIds": {"ids": (1, "[string]")},
    "Preference": {"available": (1, "[string]"), "required": (2, "[string]"), "size": (3, "int32")},
    "PreferenceRequest": {"containers": (1, "[Preference]")},
    "PreferenceResponse": {"containers": (1, "[DeviceIds]")},
    "Grant": {},
    "AllocateRequest": {"containers": (1, "[DeviceIds]")},
    "AllocateResponse": {"containers": (1, "[Grant]")},
}


def _classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="devices.proto", package="devices", syntax="proto3")
    for name, fields in _SHAPES.items():
        message = file.message_type.add(name=name)
        for field, (number, written) in fields.items():
            kind = written.strip("[]")
            shape = {"type": "TYPE_MESSAGE", "type_name": kind} if kind in _SHAPES else {"type": f"TYPE_{kind.upper()}"}
            label = "LABEL_OPTIONAL" if kind == written else "LABEL_REPEATED"
            message.field.add(name=field, number=number, label=label, **shape)
    return {name.removeprefix("devices."): made for name, made in message_factory.GetMessages([file]).items()}


MESSAGES = _classes()
