#!/usr/bin/env python3
"""What --html and --perfetto write, read without a browser."""

import json
import os
import unittest
from collections import Counter, namedtuple
from pathlib import Path

from support import MARKUP, RECORDINGS, SAMPLES, TWO_CAUSES, InFolder, fields, unpacked, varints

Slice = namedtuple("Slice", "process track category name start end")


def slices_of(trace):
    tracks, texts, opened, slices = {}, {}, {}, []
    for packet in map(fields, fields(trace)[1]):
        for track in map(fields, packet[60]):
            process = fields(track[3][0])[6][0].decode() if track[3] else tracks[track[5][0]][0]
            tracks[track[1][0]] = (process, b"".join(track[2]).decode())
        for table, entries in fields(b"".join(packet[12])).items():
            texts |= {(table, entry[1][0]): entry[2][0].decode() for entry in map(fields, entries)}
        for event in map(fields, packet[11]):
            track, time = event[11][0], packet[8][0]
            if event[9] == [1]:
                opened[track] = (texts[1, event[3][0]], texts[2, event[10][0]], time)
            else:
                slices.append(Slice(*tracks[track], *opened.pop(track), time))
    return slices


def lanes_of(timeline):
    """Its head, and for each lane the columns: gaps, lengths, labels, extra slices and idle times."""
    line, body = timeline.split(b"\n", 1)
    head, numbers = json.loads(line), iter(varints(body))
    return head, [[[next(numbers) for _ in range(lane["blocks"])] for _ in range(5)] for lane in head["lanes"]]


class Outputs(InFolder):
    def both(self, *arguments):
        report = self.report(*arguments, "--perfetto", "trace")
        return report, (self.folder / "page.html").read_text(), (self.folder / "trace").read_bytes()

    def test_page_holds_the_json_report_and_changes_no_other_output(self):
        report, page, _ = self.both("diff", TWO_CAUSES)
        self.assertEqual(json.loads(unpacked(page)[0])["result"], report)
        self.assertEqual(json.loads(self.cuwhy("diff", TWO_CAUSES, "--json", "-").stdout), report)
        self.assertEqual(self.cuwhy("diff", TWO_CAUSES, "--html", "-").stdout.decode(), page)
        plain = self.cuwhy("diff", TWO_CAUSES, "--all").stdout
        self.assertEqual(self.cuwhy("diff", TWO_CAUSES, "--all", "--html", "other.html").stdout, plain)

    def test_trace_has_every_launch_of_both_sides_from_one_moment(self):
        report, _, trace = self.both("diff", TWO_CAUSES)
        slices = slices_of(trace)
        for side in ("before", "after"):
            for process in (side, f"{side}, with host calls"):
                kernels = Counter(each.name for each in slices if (each.process, each.category) == (process, "kernel"))
                self.assertEqual(sorted(kernels.values()), sorted(row[side]["calls"] for row in report["kernels"]))
        spans = [each for each in slices if each.category == "span"]
        self.assertEqual((len(spans), len({each.start for each in spans})), (4, 1))

    def test_operations_that_overlap_in_a_stream_get_their_own_tracks(self):
        kernels = [("a", 7, 0, 100), ("b", 7, 50, 100.001), ("c", 7, 100, 10)]
        _, _, trace = self.both("show", self.pytorch_trace("t.json", kernels))
        found = {each.name: each[1:2] + each[4:] for each in slices_of(trace) if each.category == "kernel"}
        lane = found["a"][0]
        self.assertEqual(
            found, {"a": (lane, 0, 100000), "b": (f"{lane} (2)", 50000, 150001), "c": (lane, 100000, 110000)}
        )

    def test_page_folds_many_streams_and_loses_no_launch(self):
        _, page, _ = self.both("show", self.pytorch_trace("t.json", [("a", i % 40, i, 30) for i in range(400)]))
        _, lanes = lanes_of(unpacked(page)[1])
        self.assertEqual(len(lanes), 8)
        self.assertEqual(sum(len(lane[3]) + sum(lane[3]) for lane in lanes), 400)

    def test_redact_leaves_out_commands_paths_and_code(self):
        for source in (TWO_CAUSES, RECORDINGS / "alloc-in-loop.cuwhy"):
            for command in ("diff", "show"):
                for options, secret in (([], True), (["--redact"], False)):
                    with self.subTest(source=source.name, command=command, options=options):
                        _, page, trace = self.both(command, self.marked(source), *options)
                        content = page.encode() + b"".join(unpacked(page))
                        for text in (b"/private/command", b"private.cpp"):
                            self.assertEqual((text in content, text in trace), (secret, secret), text)
                        self.assertEqual(b"private" in content + trace, secret)
                        if source == TWO_CAUSES:
                            self.assertEqual(b"STG.E desc" in content, secret)

    @unittest.skipUnless(os.environ.get("SOLVER_BUILDS"), "there is no nvdisasm")
    def test_binaries_show_their_code_unless_redacted(self):
        def instructions(*arguments):
            self.report(*arguments)
            return unpacked((self.folder / "page.html").read_text())[0].count(b"EXIT")

        old, new = (Path(os.environ["SOLVER_BUILDS"], name) for name in ("old.cubin", "new.cubin"))
        self.commit(old.read_bytes(), "The base")
        (self.folder / "app").write_bytes(new.read_bytes())
        check = ("check", "--static", "--base", "HEAD", "--build", "true", "--binary", "app")
        for arguments in (("show", old), ("diff", old, new), check):
            self.assertGreater(instructions(*arguments), 0, arguments)
        self.assertEqual(instructions(*check, "--redact"), 0)

    def test_markup_never_stands_in_the_file(self):
        _, page, _ = self.both("show", self.marked(TWO_CAUSES))
        self.assertIn("&lt;img src=x", page)
        for part in ("<img", "<!--", MARKUP[-1]):
            self.assertNotIn(part, page)
        self.assertEqual(len(unpacked(page)), 5)

    def test_refusals(self):
        for arguments, message in (
            (["diff", TWO_CAUSES, "--html", "-", "--json", "-"], b"standard output"),
            (["diff", TWO_CAUSES, "--html", "same", "--perfetto", "same"], b"would replace"),
            (["show", self.marked(TWO_CAUSES), "--html", "marked.cuwhy"], b"would replace"),
            (["diff", TWO_CAUSES, "--html", "no/such/folder.html"], b"no/such"),
            (["show", SAMPLES / "nvprof_summary.txt", "--perfetto", "trace"], b"when each operation ran"),
            (["show", RECORDINGS / "version-1.capsule", "--perfetto", "trace"], b"when each operation ran"),
        ):
            with self.subTest(arguments=arguments):
                self.assertIn(message, self.cuwhy(*arguments, status=[2]).stderr)
                self.assertEqual([path.name for path in self.folder.iterdir()], ["marked.cuwhy"])


if __name__ == "__main__":
    unittest.main()
