#!/usr/bin/env python3
"""Measures the page of a very large comparison. Usage: measure.py BUILD [LAUNCHES KERNELS]"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from chromium import Chromium

# Each is timed until the page is laid out, and the canvas has its pixels.
ACTIONS = {
    "draw the whole timelines": "view.moveTo(0, view.end); view.paint(); pen.getImageData(0, 0, 1, 1)",
    "draw a thousandth": "view.moveTo(view.end / 2, view.end / 1000); view.paint(); pen.getImageData(0, 0, 1, 1)",
    "sort the kernels": "$('.kernels thead button').click()",
    "filter them": "filter.value = `tile<${Math.floor(Math.random() * 99)}`; filter.dispatchEvent(new Event('input'))",
}
TIMED = """{
  const view = $('#timeline').view, pen = $('canvas').getContext('2d'), filter = $('[type=search]');
  const start = performance.now();
  %s;
  document.body.offsetHeight;
  performance.now() - start;
}"""


def main(build, launches="1000000", kernels="2000"):
    with tempfile.TemporaryDirectory() as folder:
        recording, page = Path(folder, "large.cuwhy"), Path(folder, "page.html")
        subprocess.run(
            [f"{build}/tests/html/make_recording", "large", recording, launches, kernels, launches], check=True
        )
        for output in ("--json", "--perfetto", "--html"):
            start = time.monotonic()
            command = [f"{build}/bin/cuwhy", "diff", recording, "--fail-on", "none", output, page]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            print(f"diff {output}: {time.monotonic() - start:.1f} s, {page.stat().st_size / 1e6:.2f} MB")
        browser = Chromium()
        try:
            loads = []
            for _ in range(5):
                browser.open(page)
                loads.append(browser.js("performance.now()"))
            print(f"open: {statistics.median(loads):.0f} ms")
            print("merged within", browser.js("$('#timeline').view.timelines.map((each) => each.grain)"), "ns")
            for name, action in ACTIONS.items():
                print(f"{name}: {statistics.median(browser.js(TIMED % action) for _ in range(11)):.0f} ms")
        finally:
            browser.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
