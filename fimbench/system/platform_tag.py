"""The platform and ABI part of cache keys. Hosts that share a home directory share the cache."""

import platform
import sys
import sysconfig
from functools import cache


@cache
def get_platform_tag() -> str:
    """Return a tag of the OS, architecture, Python ABI and libc that compiled code depends on."""
    interpreter = sysconfig.get_config_var("SOABI") or sys.implementation.cache_tag
    return "-".join(filter(None, [interpreter, sysconfig.get_platform(), *platform.libc_ver()]))
