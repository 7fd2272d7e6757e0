"""python -m tests.command.picture MODEL FLAGS...: writes the top of the model's report to docs/report.png.

The README's is of mlperf_vww_int8.tflite, with --accelerator-config ethos-u55-128 --arena-cache-size 40000.
Needs Debian's chromium, fonts-inter and pngquant.
"""

import base64
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.packaging.support import ROOT, run

from .browser import Browser
from .support import NPUC

WIDTH, LAYERS_SHOWN = 1280, 4


def main() -> None:
    with tempfile.TemporaryDirectory() as name, closing(Browser(Path(name) / "profile")) as browser:
        page, picture = Path(name) / "report.html", Path(name) / "report.png"
        run(NPUC, *sys.argv[1:], "--report", page, "--output-dir", name)
        browser.open(page, WIDTH, scale=1.5)
        bottom = browser.point(f"#layers tbody tr:nth-child({LAYERS_SHOWN})", down=1)["y"]
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": bottom, "scale": 1}
        picture.write_bytes(base64.b64decode(browser.send("Page.captureScreenshot", clip=clip)["data"]))
        run("pngquant", "--force", "--nofs", "--output", ROOT / "docs/report.png", picture)


if __name__ == "__main__":
    main()
