"""Finds the grant that would have prevented a Java exception."""

import re

from stepwell.api.refusals import Refusals

_DENIED = re.compile(
    r"AccessDeniedException: (.+)"
    r"|(?:Exception|occurred): (/.+?)(?: \(|: )(?:Permission denied|Invalid cross)"
    r"|occurred: (/.+) java\.nio\.file\.AccessDeniedException"  # pyjnius puts the class last
)


def advice_for(cause: str, refusals: Refusals) -> str | None:
    if program := re.search(r'Cannot run program "([^"]+)"', cause):
        return refusals.program(program[1])
    if re.search(r"java\.net\.(Socket|UnknownHost|Bind|Connect)Exception", cause):
        return refusals.network()
    if denied := _DENIED.search(cause):
        return next(filter(None, map(refusals.file, denied[denied.lastindex or 0].split(" -> "))), None)
    return None
