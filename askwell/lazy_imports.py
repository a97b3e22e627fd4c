"""Package attributes that are imported on first use (PEP 562), so that `askwell --help` starts quickly."""

from collections.abc import Callable, Mapping
from importlib import import_module


def create_getattr(package_name: str, module_by_attribute: Mapping[str, str]) -> Callable[[str], object]:
    def import_attribute(name: str) -> object:
        if name not in module_by_attribute:
            raise AttributeError(f"module {package_name!r} has no attribute {name!r}")
        return getattr(import_module(module_by_attribute[name]), name)

    return import_attribute
