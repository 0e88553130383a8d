"""The parts of the machine that come with each kind of grant."""

import os
import site
import sys
import sysconfig

from stepwell_sandbox.policy import Grants

PROGRAM_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin")
DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib")

_ALWAYS = (
    *LIBRARIES,
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/usr/share/zoneinfo",
    *(os.path.join(sys.base_prefix, "share", name) for name in ("zoneinfo", "tzinfo")),  # conda's Python has its own
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
)
_WITH_NET = (
    "/etc/gai.conf",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/protocols",
    "/etc/resolv.conf",
    "/etc/services",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
    *(os.path.join(sys.base_prefix, "ssl", name) for name in ("cert.pem", "certs", "openssl.cnf")),  # and its own CAs
)
_WITH_EXEC = (
    "/usr/libexec",
    "/usr/share",
    "/usr/local/share",
    "/etc/fonts",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/var/cache/fontconfig",
)


def python_folders() -> list[str]:
    """The standard library and installed packages. Not all of `sys.path`, which may hold a user's own folders."""
    folders = [sysconfig.get_path("stdlib"), os.path.join(sys.base_prefix, "lib"), *site.getsitepackages()]
    return [*folders, site.getusersitepackages()] if site.ENABLE_USER_SITE else folders


def readable(grants: Grants) -> list[str]:
    return [*_ALWAYS, *(_WITH_NET if grants.net else ()), *(_WITH_EXEC if grants.exec else ())]
