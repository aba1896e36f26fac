"""The source tree keeps to the include directions that docs/architecture.md gives."""

import re
import unittest

from harness import ROOT


def allowed_includes():
    """Each folder of src/ with all that it may include, read from the table in the docs."""
    rows = re.findall(r"^\| `(?!src)(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    allowed = {}
    for module, direct in rows:
        # A row may name only earlier rows, which rules out a cycle.
        allowed[module] = {module}.union(*(allowed[name] for name in re.findall(r"\w+", direct)))
    return allowed


def faults_in(module, text, allowed):
    included = re.findall(r'^\s*#\s*include\s*["<]([\w.]+)/', text, re.MULTILINE)
    return sorted({name for name in included if name == ".." or (name in allowed and name not in allowed[module])})


class Layout(unittest.TestCase):
    def test_the_table_lists_every_folder(self):
        self.assertEqual(set(allowed_includes()), {p.name for p in (ROOT / "src").iterdir() if p.is_dir()})

    def test_includes_point_one_way(self):
        allowed = allowed_includes()
        for file in (ROOT / "src").glob("*/**/*.[ch]pp"):
            module = file.relative_to(ROOT / "src").parts[0]
            self.assertEqual(faults_in(module, file.read_text(), allowed), [], file)

    def test_a_wrong_include_is_noticed(self):
        text = '#include "base/text.hpp"\n#include "policy/guards.hpp"\n#include "../cli/x.hpp"\n'
        self.assertEqual(faults_in("targets", text, allowed_includes()), ["..", "policy"])

    def test_links_in_the_docs_lead_somewhere(self):
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
            for link, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / link if link else page
                self.assertTrue(target.exists(), f"{page.name} links to {link}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                    anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                    self.assertIn(anchor, anchors, f"{page.name} links to {link}#{anchor}")
