"""What the tests of pages and traces share: the real cuwhy, and readers of what it writes."""

import base64
import json
import os
import re
import subprocess
import tempfile
import unittest
import zlib
from collections import defaultdict
from pathlib import Path

RECORDINGS = Path(__file__).resolve().parents[1] / "recordings"
TWO_CAUSES = RECORDINGS / "replayed/two-causes.cuwhy"
REPOSITORY = RECORDINGS.parents[1]
EXAMPLES = REPOSITORY / "examples/recordings"
SAMPLES = RECORDINGS.parent / "import_text/samples"
CUBINS = RECORDINGS.parent / "sass/fixtures/cuda12"
SKIPPED = 77

# Every way out of text that the page has: elements, attributes, comments, scripts, its own slots, and reordering.
MARKUP = "\"'><img src=x onerror=alert(1)></script></pre></title><!--<script>&amp;{{data}}${1}\u202e"


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def cuwhy(self, *arguments, status=(0, 1, 3, 4), **options):
        done = subprocess.run([os.environ["CUWHY"], *arguments], cwd=self.folder, capture_output=True, **options)
        self.assertIn(done.returncode, status, done.stderr)
        return done

    def report(self, *arguments, **options):
        """Writes page.html, and returns the JSON report."""
        return json.loads(self.cuwhy(*arguments, "--html", "page.html", "--json", "-", **options).stdout)

    def made(self, mode, *arguments):
        subprocess.run([os.environ["MAKE_RECORDING"], mode, *arguments], cwd=self.folder, check=True)

    def marked(self, recording):
        self.made("marked", recording, "marked.cuwhy", MARKUP)
        return "marked.cuwhy"

    def commit(self, content, subject):
        """Commits the file `app` to a repository in the test's folder."""
        (self.folder / "app").write_bytes(content)
        git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
        for words in (["init"], ["add", "app"], ["commit", "-m", subject]):
            subprocess.run(git + words, cwd=self.folder, check=True, capture_output=True)

    def pytorch_trace(self, name, kernels, **fields):
        """`kernels` are (name, stream, start, length), in microseconds."""
        events = [
            {"ph": "X", "cat": "kernel", "name": kernel, "pid": 0, "tid": stream, "ts": start, "dur": length}
            | {"args": {"device": 0, "stream": stream}}
            for kernel, stream, start, length in kernels
        ]
        (self.folder / name).write_text(json.dumps({"schemaVersion": 1, **fields, "traceEvents": events}))
        return name


def unpacked(page):
    """The result, then each timeline."""
    parts = re.findall(r'<script type="text/plain"[^>]*>([^<]*)</script>', page)
    return [zlib.decompress(base64.b64decode(part, validate=True)) for part in parts]


def varint(data, at):
    value = shift = 0
    while True:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return value, at


def varints(data):
    values, at = [], 0
    while at < len(data):
        value, at = varint(data, at)
        values.append(value)
    return values


def fields(message):
    """A Protocol Buffers message, as lists of values by field number."""
    found, at = defaultdict(list), 0
    while at < len(message):
        key, at = varint(message, at)
        value, at = (8, at) if key & 7 == 1 else varint(message, at)
        if key & 7 != 0:
            value, at = message[at : at + value], at + value
        found[key >> 3].append(value)
    return found
