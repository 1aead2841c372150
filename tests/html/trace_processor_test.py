#!/usr/bin/env python3
"""Loads traces in Perfetto's own trace processor.

CUWHY_PERFETTO_UI names the folder of a Perfetto web interface that holds engine_bundle.js and trace_processor.wasm.
"""

import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from support import RECORDINGS, SKIPPED, TWO_CAUSES, InFolder, fields, varints

SLICES = "slice join process_track on track_id = process_track.id join process using (upid)"
COMPLAINTS = "select count(*) from stats where severity in ('error', 'data_loss') and value > 0"


def field(number, value):
    def varint(rest):
        return bytes([rest]) if rest < 128 else bytes([rest & 127 | 128]) + varint(rest >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def ask(trace, *queries):
    """Each query gives one integer."""
    requests = [field(2, 1) + field(101, trace), field(2, 2)]
    requests += [field(2, 3) + field(103, field(1, query.encode())) for query in queries]
    stream = b"".join(field(1, field(1, number) + request) for number, request in enumerate(requests))
    command = ["node", Path(__file__).with_name("trace_processor.js"), os.environ["CUWHY_PERFETTO_UI"]]
    replies = subprocess.run(command, input=stream, stdout=subprocess.PIPE, check=True).stdout
    results = [fields(result) for reply in fields(replies)[1] for result in fields(reply)[203]]
    return [result[2] or varints(fields(result[3][0])[2][0])[0] for result in results]


class TraceProcessor(InFolder):
    def trace(self, *arguments):
        report = self.report(*arguments, "--perfetto", "trace")
        return report, (self.folder / "trace").read_bytes()

    def test_recordings_load_whole(self):
        others = (RECORDINGS / f"{name}.cuwhy" for name in ("lost-overlap", "graph-rebuilt"))
        for recording in (self.marked(TWO_CAUSES), *others):
            with self.subTest(recording=recording):
                report, trace = self.trace("diff", recording)
                sides = ("before", "after")
                launches = [sum(row[side]["calls"] for row in report["kernels"] if row[side]) for side in sides]
                complaints, open_or_nested, spans, flows, *counted = ask(
                    trace,
                    COMPLAINTS,
                    "select count(*) from slice where dur < 0 or depth > 0",
                    "select count(*) from slice where extract_arg(arg_set_id, 'debug.verdict') like 'slower%'",
                    "select count(*) from flow",
                    *(
                        f"select count(*) from {SLICES} where category = 'kernel' and process.name = '{each}'"
                        for each in sides
                    ),
                )
                self.assertEqual((complaints, open_or_nested, spans, counted), (0, 0, 4, launches))
                self.assertGreater(flows, 0)

    def test_times_are_exact(self):
        _, trace = self.trace("show", self.pytorch_trace("t.json", [("a", 7, 0, 100), ("b", 7, 50, 100.001)]))
        queries = (f"select {column} from slice where name = 'b'" for column in ("ts", "dur"))
        self.assertEqual(ask(trace, COMPLAINTS, *queries), [0, 50_000, 100_001])


if __name__ == "__main__":
    if not os.environ.get("CUWHY_PERFETTO_UI") or not shutil.which("node"):
        print("Skipped: this needs node, and CUWHY_PERFETTO_UI")
        sys.exit(SKIPPED)
    unittest.main()
