import os
import warnings
from zoneinfo import ZoneInfo

from stepwell.errors import StepwellError


def machine_time_zone() -> str:
    """By its name in the tz database, which is all that every language understands."""
    from tzlocal import get_localzone_name

    try:
        with warnings.catch_warnings(action="ignore"):
            name = os.environ.get("TZ", "").lstrip(":") or get_localzone_name() or "UTC"
            if os.path.isabs(name):
                name = os.path.realpath(name).rpartition("/zoneinfo/")[2]
        return ZoneInfo(name).key
    except (LookupError, ValueError, OSError) as error:
        raise StepwellError(
            f"cannot tell this machine's time zone ({error}); set TZ to a name like Europe/Berlin"
        ) from None
