"""The devices that a machine has."""

from dataclasses import dataclass

from . import _native
from ._errors import failure

_KINDS = ("", "discrete", "integrated", "software")  # seam_device_kind
_CODE = {
    "cuda": ("cuda", "ptx", "cubin"),
    "opencl": ("opencl", "opencl_binary"),
    "metal": ("metal", "metallib"),
    "vulkan": ("spirv",),
    "cpu": ("cpu",),
}


@dataclass(frozen=True)
class DeviceInfo:
    """`which` opens the device. `kind` is "discrete", "integrated" or "software"."""

    which: str
    name: str
    kind: str


def devices() -> list[DeviceInfo]:
    """Every device, best first."""
    return [
        DeviceInfo(which, name.decode(errors="replace"), _KINDS[kind])
        for which, name, _, kind in _native.list_devices()
        if kind
    ]


def problems() -> dict[str, str]:
    """For each API that has no device here, the reason."""
    entries = _native.list_devices()
    return {api: problem.decode(errors="replace") for api, _, problem, kind in entries if not kind}


def has_code(code: dict[str, object], api: str) -> bool:
    return any(code[form] for form in _CODE[api])


def require_code(entry: str, code: dict[str, object], api: str, name: str, why: str = "") -> None:
    """Refuses a kernel that has no code for a device, and names the devices that it has some for."""
    apis = [each for each in _CODE if has_code(code, each)]
    if api in apis:
        return
    forms = " or ".join(f"{form}=" for form in _CODE[api])
    message = f'kernel "{entry}" has no code for {api}, on which "{name}" runs{why and ": "}{why}. '
    others = [each for each in devices() if each.which.split(":")[0] in apis] if apis else []
    if others:
        listed = ", ".join(f'Device("{each.which}") for {each.name}' for each in others)
        message += f"Give {forms}, or open a device that it has code for: {listed}."
    else:
        message += f"Give {forms}."
        for other in apis:
            message += (
                f" It has code for {other}, which has no device here: {problems().get(other)}"
            )
    raise failure("SEAM_ERROR_UNSUPPORTED", message)
