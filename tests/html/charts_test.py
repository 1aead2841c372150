#!/usr/bin/env python3
"""What the page's charts are drawn from, on recordings of real programs."""

import json
import unittest

from support import EXAMPLES, RECORDINGS, InFolder, unpacked

WHOLE = RECORDINGS / "whole"


def change(pair):
    return pair[1] - pair[0]


class Charts(InFolder):
    def charts(self, *arguments):
        self.result = self.report(*arguments)
        return json.loads(unpacked((self.folder / "page.html").read_text())[0])["view"]["charts"]

    def assert_adds_up(self, charts, side, time):
        self.assertTrue(charts["per_step"])
        self.assertAlmostEqual(sum(cost["time"][side] for cost in charts["costs"]) / time, 1, delta=0.01)

    def lit(self, step, side):
        return [step["labels"][label] for _, _, label, _, _, stretch in step["launches"][side] if stretch >= 0]

    def test_a_slower_kernel(self):
        charts = self.charts("diff", EXAMPLES / "flow.cuwhy")
        for side, name in enumerate(("before", "after")):
            timed = self.result[name]["step"]
            self.assert_adds_up(charts, side, timed["time_ns"])
            low, high = charts["step_times"][side]["timed"]
            for run, time in zip(charts["step_times"][side]["runs"], timed["times_ns"], strict=True):
                total = sum(max(min(last, high) - max(first, low), 0) * each for first, last, each, _ in run)
                self.assertAlmostEqual(total / (high - low) / time, 1, places=3)
            self.assertEqual([label["title"] for label in self.lit(charts["typical_step"], side)], ["relax"] * 20)
        line = max(charts["lines"], key=lambda each: change(each["time"]))
        self.assertEqual((line["function"], line["number"]), ("project", [109, 109]))
        self.assertAlmostEqual(change(line["time"]) / self.result["findings"][0]["change_ns"], 1, delta=0.02)
        (kernel,) = charts["kernel_sources"]
        self.assertEqual([each["number"] for each in kernel["lines"] if len(set(each["text"])) > 1], [[58, 58]])
        self.assertAlmostEqual(sum(each["time"][1] for each in kernel["lines"]) / line["time"][1], 1, delta=0.01)

    def test_a_cast_in_every_layer(self):
        charts = self.charts("diff", EXAMPLES / "gpt.cuwhy")
        self.assert_adds_up(charts, 1, self.result["step"]["after_ns"])
        moved = {each["number"][1]: each for each in charts["lines"] if abs(change(each["time"])) > 300_000}
        self.assertEqual(set(moved), {28, 29})
        self.assertEqual(moved[28]["text"], ["hidden = F.gelu(hidden)", "hidden = F.gelu(hidden.float())"])
        step = charts["typical_step"]
        self.assertEqual(change([len(each) for each in step["launches"]]), 24)
        self.assertEqual({label["place"].split()[0] for label in self.lit(step, 1)}, {"gpt.py:28", "gpt.py:29"})
        self.assertEqual(len({label["layer"] for label in self.lit(step, 1) if label["operator"] == "aten::gelu"}), 6)

    def test_idle_time_goes_to_the_call(self):
        charts = self.charts("diff", WHOLE / "flow-scratch-each-step.cuwhy")
        step = charts["typical_step"]
        self.assertEqual(self.lit(step, 0) + self.lit(step, 1), [])
        self.assertIn("cudaFree", {step["labels"][each["call"]]["title"] for each in step["stretches"] if each["call"]})
        self.assertTrue(all(launch[4] >= 0 for launches in step["launches"] for launch in launches))
        line = max(charts["lines"], key=lambda each: change(each["idle"]))
        self.assertEqual(line["number"], [0, self.result["findings"][0]["locations"][0]["line"]])

    def test_a_wait_after_each_launch(self):
        charts = self.charts("diff", WHOLE / "flow-waits-each-sweep.cuwhy")
        self.assertEqual([self.result[side]["step"]["location"]["line"] for side in ("before", "after")], [135, 136])
        step = charts["typical_step"]
        self.assertEqual([launch[4] for launch in step["launches"][1]], list(range(29)))
        self.assertEqual(
            [step["labels"][each["call"]]["title"] for each in step["stretches"]], ["cudaStreamSynchronize"] * 20
        )
        (line,) = [each for each in charts["lines"] if each["number"] == [0, 110]]
        self.assertAlmostEqual(line["idle"][1] / self.result["findings"][0]["change_ns"], 1, delta=0.2)

    def test_noise_lights_nothing(self):
        charts = self.charts("diff", WHOLE / "flow-itself.cuwhy")
        self.assertEqual((charts["typical_step"], charts["costs"], charts["lines"]), (None, [], []))
        self.assertEqual([len(side["runs"]) for side in charts["step_times"]], [4, 4])

    def test_redaction_leaves_no_source(self):
        charts = self.charts("diff", EXAMPLES / "flow.cuwhy", "--redact")
        self.assertEqual(charts["kernel_sources"], [])
        self.assertFalse(any(text for line in charts["lines"] for text in line["text"]))

    def test_one_profile_with_a_slow_step(self):
        kernels, now = [], 0
        for step in range(30):
            for name in ("a", "b"):
                length = 3000 if (step, name) == (20, "b") else 500
                kernels.append((name, 7, now, length))
                now += length + 10
        charts = self.charts("show", self.pytorch_trace("trace.json", kernels))
        ((run,),) = [side["runs"] for side in charts["step_times"]]
        self.assertEqual([first for first, _, _, slow in run if slow], [20])
        self.assert_adds_up(charts, 1, self.result["sides"][0]["step"]["time_ns"])


if __name__ == "__main__":
    unittest.main()
