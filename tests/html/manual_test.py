#!/usr/bin/env python3
"""The manual quotes what cuwhy prints, and its links lead somewhere."""

import re
import subprocess
import unittest

from support import EXAMPLES, REPOSITORY, InFolder


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(InFolder):
    def test_quoted_reports_are_what_cuwhy_prints(self):
        for name, pages in (
            ("flow", ["README.md", "docs/walkthrough-cuda.md"]),
            ("gpt", ["docs/walkthrough-pytorch.md"]),
        ):
            printed = self.cuwhy("diff", EXAMPLES / f"{name}.cuwhy").stdout.decode()
            for page in pages:
                quoted = re.search(r"^\$ cuwhy run .*?\n(.+?)```", (REPOSITORY / page).read_text(), re.M | re.S)[1]
                self.assertEqual(quoted, printed[: len(quoted)], page)

    def test_the_solvers_edit_changes_only_the_line_that_is_shown(self):
        shown = re.search(r"```diff\n-(.*)\n\+(.*)", (REPOSITORY / "docs/walkthrough-cuda.md").read_text()).groups()
        source = REPOSITORY / "examples/flow.cu"
        for page in ("docs/walkthrough-cuda.md", "scripts/demo"):
            script = re.search(r"sed '(.*?)'", (REPOSITORY / page).read_text())[1]
            edited = subprocess.check_output(["sed", script, source], text=True)
            self.assertEqual(edited, source.read_text().replace(*shown), page)

    def test_links(self):
        broken = []
        for page in [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md"), REPOSITORY / "examples/README.md"]:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append((page.name, path, anchor))
        self.assertEqual(broken, [])


if __name__ == "__main__":
    unittest.main()
