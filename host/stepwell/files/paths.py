from collections.abc import Callable, Mapping


def map_path(path: str, path_map: Mapping[str, str]) -> str:
    """Apply `--map-path`. The longest prefix wins; a Windows one matches in any case and with either slash."""
    for prefix in sorted(path_map, key=len, reverse=True):
        fold: Callable[[str], str] = str if prefix.startswith("/") else lambda text: text.replace("\\", "/").lower()
        start = fold(prefix).rstrip("/")
        if (fold(path) + "/").startswith(start + "/"):
            rest = path[len(start) :]
            return path_map[prefix] + (rest if prefix.startswith("/") else rest.replace("\\", "/"))
    return path
