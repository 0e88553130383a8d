MAX_XML_BYTES = 64 << 20


def check_size(size: int, name: str) -> None:
    if size > MAX_XML_BYTES:
        raise ValueError(f"{name}: the size exceeds the limit of {MAX_XML_BYTES >> 20} MiB")
