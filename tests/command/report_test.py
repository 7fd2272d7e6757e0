"""The page of --report, in Chromium."""

import json
from pathlib import Path
from typing import Any

from .browser import Browser
from .support import AWKWARD_NAME, Workplace, fixture

# Whether any pixel of a canvas has the colour of a CSS variable.
HAS_COLOUR = """(() => {{
  const canvas = $('{}'), pen = new OffscreenCanvas(canvas.width, canvas.height + 1).getContext('2d');
  pen.drawImage(canvas, 0, 1);
  pen.fillStyle = getComputedStyle(canvas).getPropertyValue('--{}');
  pen.fillRect(0, 0, 1, 1);
  const pixels = new Uint32Array(pen.getImageData(0, 0, canvas.width, canvas.height + 1).data.buffer);
  return pixels.includes(pixels[0], 1);
}})()"""


class Report(Workplace):
    def setUp(self) -> None:
        super().setUp()
        self.browser = Browser(self.folder / "profile")
        self.addCleanup(self.browser.close)
        self.page = self.folder / "report.html"

    def show(self, model: Path, *flags: str) -> Any:
        """Opens the report, and returns what --json says."""
        self.npuc(model, *flags, "--report", self.page)
        self.browser.open(self.page)
        self.check_quiet()
        return json.loads(self.npuc(model, *flags, "--json"))

    def check_quiet(self) -> None:
        """The page has had no error, and has asked for nothing but itself."""
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown") + self.browser.seen("Log.entryAdded"), [])
        requests = [each["request"]["url"] for each in self.browser.seen("Network.requestWillBeSent")]
        self.assertEqual(requests, [self.page.as_uri()])

    def tearDown(self) -> None:
        self.check_quiet()

    def text(self, name: str) -> str:
        """What can be seen of the element with this id."""
        return str(self.browser.value(f"(it => it.checkVisibility() ? it.innerText : '')($('{name}'))"))

    def rows(self, table: str) -> list[list[str]]:
        return list(
            self.browser.value(f"[...$('{table}').tBodies[0].rows].map(r => [...r.cells].map(c => c.innerText))")
        )

    def has_colour(self, canvas: str, key: str) -> bool:
        return bool(self.browser.value(HAS_COLOUR.format(canvas, key)))

    def picture(self) -> str:
        return str(self.browser.value("$('time').toDataURL()"))

    def test_it_shows_the_facts_of_the_json(self) -> None:
        facts = self.show(fixture("mixed_cpu_between"))
        self.assertEqual(self.browser.value("facts"), facts)
        self.assertIn(f"{facts['cycles']:,} cycles", self.text("figures"))
        self.assertIn("3 of 4", self.text("figures"))
        expected = [(each["kind"], f"{each['cycles']:,}" if each["kernels"] else "") for each in facts["layers"]]
        self.assertEqual([(row[1], row[3]) for row in self.rows("layers")], expected)
        self.assertEqual([row[6] == "On the CPU" for row in self.rows("layers")], [False, True, False, False])
        self.assertAlmostEqual(sum(float(row[1].rstrip("%")) for row in self.rows("limits")), 100, delta=0.5)
        ((number, kind, reason, remedy),), (fallback,) = self.rows("cpu"), facts["fallbacks"]
        self.assertEqual((number, kind), ("1", "L2_NORMALIZATION"))
        self.assertEqual((reason.lower(), remedy.lower()), (fallback["reason"].lower(), fallback["remedy"].lower()))
        self.assertTrue(self.has_colour("time", "cpu"))

    def test_the_charts_are_drawn_in_either_scheme_and_on_a_phone(self) -> None:
        self.show(self.folder / "lstm.tflite")
        self.assertEqual(self.text("cpu-section"), "")
        for width, scheme in (1280, "light"), (1280, "dark"), (400, "light"):
            self.browser.open(self.page, width, scheme=scheme)
            for key in "macs", "dma", "feature_map", "fetched", "input":
                self.assertTrue(self.has_colour("time", key), key)
            self.assertFalse(self.has_colour("time", "cpu"))
            self.assertTrue(self.has_colour("curve", "macs"))
            self.assertLessEqual(self.browser.value("document.documentElement.scrollWidth"), width)
            self.check_quiet()

    def test_pointing_tells_of_a_kernel_a_buffer_and_a_plan(self) -> None:
        facts = self.show(self.folder / "lstm.tflite")
        self.browser.hover(self.browser.point("#time", 0.5, 0.12))
        self.assertRegex(self.text("tip"), "^Kernel for #0 UNIDIRECTIONAL_SEQUENCE_LSTM\n(.*\n)*Limit: ")
        self.browser.hover(self.browser.point("#time", 0.5, 0.9))
        self.assertRegex(self.text("tip"), "bytes at offset 0\n")
        tips = set()
        for step in range(100):
            self.browser.hover(self.browser.point("#curve", step // 5 / 20, step % 5 / 5))
            tips.add(self.text("tip").split("\n")[0])
        self.assertIn("This plan", tips)
        self.assertIn(f"--arena-cache-size {facts['tradeoff'][0]['sram_bytes']}", tips)

    def test_zooming_choosing_sorting_and_filtering(self) -> None:
        self.show(fixture("npu_residual_cnn_i8"))
        whole = self.picture()
        self.browser.drag(self.browser.point("#time", 0.3), self.browser.point("#time", 0.6))
        self.assertNotEqual(self.picture(), whole)
        self.browser.click("#reset")
        self.assertEqual(self.picture(), whole)
        self.browser.click("#layers tbody tr:nth-child(2)")
        self.assertNotEqual(self.picture(), whole)

        self.browser.click("#layers th:nth-child(4) button")
        cycles = [int(row[3].replace(",", "") or 0) for row in self.rows("layers")]
        self.assertEqual(cycles, sorted(cycles, reverse=True))
        self.browser.click("#filter")
        self.browser.send("Input.insertText", text="add")
        self.assertEqual([row[1] for row in self.rows("layers")], ["ADD", "ADD"])

    def test_a_cache_and_an_inexact_operator(self) -> None:
        self.show(fixture("mixed_sqrt_i16"), "--accelerator-config=ethos-u85-256", "--tolerance=30000")
        self.assertIn("SRAM, as a cache", self.text("figures"))
        self.assertIn("(SQRT) differs from the reference", self.text("inexact"))

    def test_bytes_that_two_buffers_share_are_marked(self) -> None:
        self.show(fixture("npu_dense_i8"))
        self.assertEqual(self.text("shared"), "")
        self.show(fixture("npu_residual_cnn_i8"), "--optimise=Size")
        self.assertEqual(self.text("shared"), "Overwritten once read")

    def test_names_stay_text(self) -> None:
        model = self.awkward_model()
        self.show(model)
        self.assertEqual(self.browser.value("$('model').textContent"), model.stem)
        self.assertEqual(self.rows("cpu")[0][1], AWKWARD_NAME.replace("\n", "?"))
        self.browser.hover(self.browser.point("#time", 0.9, 0.03))
        self.assertIn("<img src=x", self.text("tip"))
        self.assertEqual(self.browser.value("[document.images.length, document.scripts.length]"), [0, 2])
