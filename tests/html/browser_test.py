#!/usr/bin/env python3
"""Opens the pages of every command in headless Chromium, and uses them as a reader would."""

import os
import sys
import unittest

import chromium
from support import CUBINS, EXAMPLES, MARKUP, RECORDINGS, SAMPLES, SKIPPED, TWO_CAUSES, InFolder

TIMELINE = "$('#timeline').view"


def setUpModule():
    global browser
    browser = chromium.Chromium()
    unittest.addModuleCleanup(browser.close)


def texts(selector):
    return browser.js(f"$$({selector!r}).map((each) => each.textContent.replaceAll('\\u00a0', ' '))")


def activate(selector):
    browser.js(f"$({selector!r}).focus()")
    browser.press("Enter")


class InBrowser(InFolder):
    def open(self, *arguments, **options):
        report = self.report(*arguments, **options)
        browser.open(self.folder / "page.html")
        self.assertEqual((browser.js("document.body.dataset.state"), browser.problems()), ("ready", []))
        return report

    def tearDown(self):
        self.assertEqual(browser.problems(), [])
        self.assertNotRegex("".join(texts("main")), r"undefined|NaN(?!s)|Infinity|\[object")


class Report(InBrowser):
    def test_first_screen_and_charts(self):
        report = self.open("diff", TWO_CAUSES)
        findings = report["findings"]
        self.assertEqual(texts("h1"), [f"▲Slower {report['ratio']['estimate']:.2f}×"])
        self.assertEqual(texts("#lead .summary"), [findings[0]["summary"]])
        self.assertEqual(texts("#time a"), [f"{n + 1}. {each['cause']}" for n, each in enumerate(findings)])
        bars = browser.js("$$('#time .bar').map((bar) => parseFloat(bar.style.width))")
        self.assertAlmostEqual(bars[1] / bars[-1], findings[0]["change_ns"] / report["after"]["span_ns"], places=3)
        self.assertEqual(
            len(texts("#runs .wide .run")), len(report["before"]["spans_ns"] + report["after"]["spans_ns"])
        )
        self.assertEqual(len(texts(".replays .bar")), sum(len(each["experiments"]) for each in findings))
        for width, height in ((1280, 720), (390, 700)):
            browser.open(self.folder / "page.html", width, height)
            self.assertLess(browser.js("$('#lead').getBoundingClientRect().bottom"), height)
            self.assertLessEqual(browser.js("document.documentElement.scrollWidth"), width)

    def test_a_cause_links_to_its_entry_in_the_manual(self):
        self.open("diff", TWO_CAUSES)
        activate("#finding-2 a.chip")
        self.assertRegex(
            texts(":target")[0], r"^code.precision Found when: The code gained double precision.*What to do"
        )

    def test_themes_follow_the_system_and_the_button(self):
        self.open("diff", TWO_CAUSES)
        looks = "[getComputedStyle(document.body).backgroundColor, $('canvas').toDataURL()]"
        light = browser.js(looks)
        browser.open(self.folder / "page.html", dark=True)
        for dark, other in zip(browser.js(looks), light, strict=True):
            self.assertNotEqual(dark, other)
        activate("#theme")
        browser.wait_for("true")
        self.assertEqual(browser.js(looks)[0], light[0])

    def test_tab_reaches_every_control(self):
        self.open("diff", TWO_CAUSES)
        count = browser.js(
            "window.left = new Set($$('a, button, input, summary, canvas').filter((each) => each.checkVisibility()));"
            "addEventListener('focusin', (event) => left.delete(event.target)); left.size"
        )
        self.assertGreater(count, 20)
        browser.press(*["Tab"] * count)
        self.assertEqual(browser.js("[...left].map((each) => each.outerHTML)"), [])

    def test_timeline_by_keyboard_and_mouse(self):
        self.open("diff", TWO_CAUSES)
        whole = browser.js(f"$('canvas').focus(); {TIMELINE}.length")
        browser.press("+", "+", "ArrowRight")
        self.assertAlmostEqual(browser.js(f"{TIMELINE}.length") / whole, 0.25)
        self.assertAlmostEqual(browser.js(f"{TIMELINE}.view.from") / whole, 0.425)
        browser.press("0", "n", "n", "n", "n", "Enter")
        self.assertRegex(texts(".readout")[0], "(brighten|tone_map) .* µs Before")
        self.assertLess(browser.js(f"{TIMELINE}.length"), 1e6)
        browser.press("ArrowDown")
        self.assertIn("After", texts(".readout")[0])
        box = browser.js("$('canvas').scrollIntoView(); $('canvas').getBoundingClientRect().toJSON()")
        start = browser.js(f"{TIMELINE}.view.from")
        for kind, x in (("mousePressed", 800), ("mouseMoved", 500), ("mouseReleased", 500)):
            browser.send("Input.dispatchMouseEvent", type=kind, x=x, y=box["y"] + 10, button="left", clickCount=1)
        self.assertGreater(browser.js(f"{TIMELINE}.view.from"), start)
        browser.js("$('#timeline input').click()")
        browser.wait_for("$('.legend').textContent.includes('CUDA call')")

    def test_kernels_sort_filter_and_open(self):
        self.open("diff", TWO_CAUSES)
        self.assertEqual(texts(".kernel button"), ["brighten", "tone_map", "fill_random<float>"])
        activate(".kernels thead button")
        self.assertEqual(texts(".kernel button"), ["brighten", "fill_random<float>", "tone_map"])
        browser.js("$('[type=search]').focus()")
        browser.press(*"TONE")
        self.assertEqual(texts(".kernel button"), ["tone_map"])
        activate(".kernel button")
        self.assertIn("Registers ≠1617", texts(".differs"))
        self.assertIn("warp instructions", texts(".measures td"))
        self.assertTrue(any(text.startswith("+F2F.F64.F32") for text in texts(".code .added")))
        self.assertTrue(any(text.startswith("−FFMA") for text in texts(".code .removed")))
        self.assertRegex(" ".join(texts(".code .stall")), r"\d+% \w+_throttle")
        self.assertRegex(" ".join(texts(".code .source")), r"app\.cu:\d+")
        activate("#finding-1 button")
        self.assertEqual(browser.js("document.activeElement.textContent"), "brighten")

    def test_markup_stays_text(self):
        shown = MARKUP.replace("\u202e", "\\u202e")
        for command in ("diff", "show"):
            self.open(command, self.marked(TWO_CAUSES))
            browser.js("$$('.kernel button, summary').forEach((each) => each.click()); $('canvas').focus()")
            browser.press("n", "n", "n", "n")
            self.assertIn(f"/private/command {shown}", texts("header code"))
            self.assertIn(f"brighten{shown}", texts("code.name"))
            self.assertIn("<img src=x", texts(".readout")[0])
            self.assertRegex(" ".join(texts(".code .source")), r"<!--<script>&amp;.*private\.cu:\d")
            self.assertEqual((texts("img"), texts("main script"), len(texts("script"))), ([], [], 6))

    def test_without_scripts_the_terminal_report_shows(self):
        self.report("diff", TWO_CAUSES)
        browser.open(self.folder / "page.html", scripts=False)
        self.assertIn(self.cuwhy("diff", TWO_CAUSES).stdout.decode().strip(), browser.js("document.body.innerText"))

    def test_other_results(self):
        profile = SAMPLES / "ncu_details.txt"
        for arguments, title, part in (
            (["diff", RECORDINGS / "launch-never-ran.cuwhy"], "Different work", "work.failed-launch"),
            (["diff", RECORDINGS / "replayed/honest-speedup.cuwhy", "--redact"], "Faster", "does not hold its instr"),
            (["diff", RECORDINGS / "noise-only.cuwhy"], "Inconclusive", "Every run"),
            (["diff", profile, profile, "--run", "1"], "×", "profiled"),
            (["diff", CUBINS / "kernels.sm_70.cubin.gz", CUBINS / "edited.sm_70.cubin.gz"], "Inconclusive", "sm_70"),
            (["show", CUBINS / "small.fatbin"], "small.fatbin", "Registers"),
            (["show", RECORDINGS / "version-1.capsule"], "", "Buffers"),
            (["doctor"], "checks pass", "CUPTI"),
        ):
            with self.subTest(arguments=arguments):
                self.open(*arguments)
                browser.js("$('.kernel button')?.click()")
                self.assertIn(title, texts("h1")[0])
                self.assertIn(part, texts("main")[0])
                self.tearDown()

    def test_a_million_launches(self):
        self.made("large", "large.cuwhy", "1000000", "2000", "100000")
        self.open("diff", "large.cuwhy")
        self.assertLess((self.folder / "page.html").stat().st_size, 10_000_000)
        launches = f"{TIMELINE}.timelines.map(({{lanes}}) => lanes.reduce((sum, lane) => sum + lane.slices, 0))"
        self.assertEqual(browser.js(launches), [1_000_000, 1_000_000])
        self.assertLess(browser.js("$$('*').length"), 2000)
        browser.js("$('[type=search]').focus()")
        browser.press(*"kernel_1999")
        self.assertEqual(texts("#kernels .range"), ["1 of 2,000 kernels"])


class Charts(InBrowser):
    def point_at(self, selector):
        browser.js(f"$({selector!r}).scrollIntoView({{block: 'center'}})")
        box = browser.js(f"$({selector!r}).getBoundingClientRect().toJSON()")
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        browser.send("Input.dispatchMouseEvent", type="mouseMoved", **middle)
        browser.wait_for("true")

    def test_a_training_step(self):
        report = self.open("diff", EXAMPLES / "gpt.cuwhy")
        self.assertEqual(texts("#source .removed code"), ["hidden = F.gelu(hidden)"])
        self.assertEqual(texts("#source .added .index"), ["1"])

        whole = browser.js("$('#step').pair.length")
        self.assertEqual(set(texts(".stretches tbody td:nth-child(3)")), {"6"})
        activate(".stretches button")
        self.assertLess(browser.js("$('#step').pair.length"), whole / 10)

        activate("#flame .switcher button:nth-of-type(2)")
        browser.js("$('#flame .fitted').focus()")
        browser.press("ArrowDown", "Enter")
        self.assertEqual(texts("#flame .readout b"), ["blocks"])
        layers = [text[0] for text in texts("#flame .box.loss") if text[1:3] == " +"]
        self.assertEqual(sorted(layers), list("012345"))

        self.assertEqual(len(texts("#steps .pace")), 2 * len(report["after"]["step"]["times_ns"]))
        self.point_at("#steps .chart")
        self.assertRegex(texts("#steps .readout")[0], r"^Step \d+ Before [\d.]+ ms, [\d.]+ ms After")

        browser.open(self.folder / "page.html", 390, 700)
        self.assertLessEqual(browser.js("document.documentElement.scrollWidth"), 390)

    def test_only_charts_with_something_to_say(self):
        for recording, shown in (
            (EXAMPLES / "flow.cuwhy", ["source", "step", "flame", "steps"]),
            (RECORDINGS / "whole/flow-itself.cuwhy", ["steps"]),
            (TWO_CAUSES, []),
        ):
            self.open("diff", recording)
            self.assertEqual(browser.js("$$('#source, #step, #flame, #steps, #ranks').map((each) => each.id)"), shown)

    def test_markup_stays_text(self):
        self.open("diff", self.marked(EXAMPLES / "flow.cuwhy"))
        self.point_at("#flame .box:last-child")
        self.assertIn("<img src=x", texts(".stretches")[0])
        self.assertEqual((texts("img"), texts("main script")), ([], []))

    def test_experiments_in_the_program_are_told_from_replays(self):
        for recording, unit in (
            (RECORDINGS / "whole/flow-waits-each-sweep.cuwhy", "One step"),
            (TWO_CAUSES, "One launch"),
        ):
            rows = self.open("diff", recording)["findings"][0]["experiments"]
            self.assertEqual(texts("#finding-1 .replays th.number"), [unit])
            self.assertEqual(len(texts("#finding-1 .replays .swapped")), len(rows) / 2)

    def test_advice(self):
        advice = self.open("advise", EXAMPLES / "flow.cuwhy")
        bars = browser.js("$$('#savings .bar.gain').map((bar) => parseFloat(bar.style.width) / 100)")
        for bar, finding in zip(bars, advice["findings"], strict=True):
            self.assertAlmostEqual(bar, finding["saving"]["estimate"], places=4)
        self.point_at("#limits .standing")
        traffic = advice["kernels"][0]["bytes_per_second"]
        self.assertRegex(texts("#limits .readout")[0], rf"^relax .* {traffic['achieved'] / 1e9:.0f} GB/s")

    def test_ranks(self):
        for folder, late in (("before", 0), ("after", 600)):
            (self.folder / folder).mkdir()
            for rank in range(3):
                work = 1000 + late * (rank == 1)
                step = [("work", 0, work), ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", work, 1200 + late - work)]
                kernels = [(name, 7, n * (1210 + late) + at, length) for n in range(8) for name, at, length in step]
                self.pytorch_trace(f"{folder}/{rank}.json", kernels, distributedInfo={"rank": rank, "world_size": 3})
        report = self.open("diff", "before", "after")
        self.assertEqual(texts(".ranks .first th"), ["Rank 0", "Rank 1 slowest", "Rank 2"])
        bars = browser.js("$$('.ranks .bar.after').map((bar) => parseFloat(bar.style.width))")
        work = [rank["after"]["work_ns"] for rank in report["ranks"]]
        self.assertAlmostEqual(bars[0] / bars[1], work[0] / work[1], places=3)


class Workflows(InBrowser):
    """On the stand-in driver. Its times follow the machine's load, so no test depends on them."""

    PROGRAM = f"{os.environ['STANDIN_APP']} launch=scale,us=%s,n=4 sync"
    OPTIONS = ("-q", "--no-replay", "--max-runs", "3")

    def measure(self, *arguments):
        machine = {
            "LD_LIBRARY_PATH": os.environ["STANDIN_LIBRARIES"],
            "CUWHY_CUPTI": "",
            "STANDIN_MACHINE": self.folder,
        }
        return self.open(*arguments, *self.OPTIONS, env=os.environ | machine)

    def history(self, *blocks):
        """A block of 2,048 threads is refused, which no noise can hide."""
        for number, block in enumerate(blocks):
            program = self.PROGRAM % f"500,block={block}"
            self.commit(f"{program} # {number}\n".encode(), f"{number} {MARKUP}")

    def test_run(self):
        report = self.measure("run", self.PROGRAM % 500, self.PROGRAM % 5000, "--perfetto", "trace")
        self.assertEqual(len(texts("#runs .wide .run")), 2 * len(report["before"]["spans_ns"]))
        self.assertEqual(browser.js(f"{TIMELINE}.timelines.map(({{lanes}}) => lanes.at(-1).slices)"), [4, 4])
        self.assertIn(b"after, with host calls", (self.folder / "trace").read_bytes())

    def test_bisect(self):
        self.history(256, 256, 2048, 2048)
        report = self.measure("bisect", "HEAD~3", "HEAD", "--run", "sh app")
        path = report["search"]["path"]
        self.assertEqual(len(path), 2)
        self.assertIn(report["commit"][:10], texts("h1")[0])
        self.assertEqual(texts(".path .commit code")[2:], [probe["commit"]["hash"][:10] for probe in path])
        self.assertEqual(
            [text[2:] for text in texts(".path .chip")], ["good", "bad"] + [each["outcome"] for each in path]
        )
        self.assertIn("<img src=x", texts(".path .commit")[0])
        self.assertEqual((texts("img"), len(texts("canvas"))), ([], 1))

    def test_sweep(self):
        report = self.measure("sweep", "--vary", "US=1000,4000,8000", "--run", self.PROGRAM % "{US}")
        self.assertEqual(len(texts("#curves .run")), len(report["curves"][0]["points"]))
        activate(".choice")
        browser.wait_for("$('.subject').textContent === $('.choice').textContent")
        self.assertEqual(texts(".choice[aria-pressed=true]"), texts(".subject"))

    def test_check(self):
        self.history(256, 2048)
        self.measure("check", "--base", "HEAD~1", "--run", "sh app")
        self.assertIn("Failed", texts("h1")[0])
        self.assertEqual((texts(".choice"), texts(".kernel button")), (["benchmark"], ["scale"]))


if __name__ == "__main__":
    if not chromium.find():
        print("Skipped: there is no chromium in PATH")
        sys.exit(SKIPPED)
    unittest.main()
