"""A Griffe extension for the site. Markdown would take a docstring's `>>>` lines for a quotation."""

import re

import griffe


class FenceExamples(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = re.sub(r"^>>> .*(\n.+)*", "```pycon\n\\g<0>\n```", obj.docstring.value, flags=re.M)
