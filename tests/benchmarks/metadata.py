"""CPU time and memory of metadata on small and large files: python tests/benchmarks/metadata.py"""

import os
import resource
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

MIB = 1 << 20


def make(folder):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from PIL import Image

    import print_files

    def heavy(document):
        for page in document.pages:
            page.Contents = document.make_stream(os.urandom(MIB // 10))

    for kind in print_files.FORMATS:
        (folder / f"small {kind}").write_bytes(print_files.sample(kind))
    (folder / "large PDF").write_bytes(print_files.pdf(pages=2000, prepare=heavy))
    noise = Image.frombytes("RGB", (8000, 8000), os.urandom(3 * 8000 * 8000))
    for kind, options in {"JPEG": {"quality": 95}, "TIFF": {}, "PNG": {"compress_level": 0}}.items():
        noise.save(folder / f"large {kind}", kind, **options)
    for size, lines in {"small": 10, "large": 300_000}.items():
        body = "".join(f'<line id="{n}"><price>{n}.5</price></line>' for n in range(lines))
        (folder / f"{size} XML").write_text(f'<order xmlns="urn:o" id="7">{body}</order>')


def measure(path):
    from stepwell.metadata.dataset import Dataset

    def once(label):
        if path.name.endswith("XML"):
            dataset = Dataset(str(path), "XML")
            actions = (dataset.has_valid_data, lambda: dataset.eval_to_number("sum(//dn:price)"))
        else:
            dataset = Dataset.embedded(str(path), lambda: str(path))
            actions = (lambda: dataset.set_string("xmp:Label", None, label), dataset.finish_writing)
        return [milliseconds(action) for action in actions]

    once("loads the libraries")
    read, use = once("measured")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{path.name:12}{path.stat().st_size / MIB:8.1f} MiB{read:10.1f}{use:16.1f}{peak:10.0f}", flush=True)


def milliseconds(action):
    start = time.process_time()
    action()
    return (time.process_time() - start) * 1000


def in_new_process(function, argument):
    process = get_context("spawn").Process(target=function, args=(argument,))
    process.start()
    process.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        in_new_process(make, Path(name))
        print(f"{'file':12}{'size':>12}{'read ms':>10}{'write/query ms':>16}{'peak MiB':>10}", flush=True)
        for path in sorted(Path(name).iterdir()):
            in_new_process(measure, path)
