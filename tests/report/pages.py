"""Reading a page without a browser."""

import base64
import html.parser
import json
import zlib

import numpy as np


def _unpacked(value):
    if "packed" not in value:
        return value
    dtype = np.dtype("<" + value["dtype"])
    shuffled = np.frombuffer(zlib.decompress(base64.b64decode(value["packed"])), np.uint8)
    return np.frombuffer(shuffled.reshape(dtype.itemsize, -1).T.tobytes(), dtype)


class Page(html.parser.HTMLParser):
    """A page's tags and words, its links to findings, its cells' values and its explorer's data."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.words, self.findings, self.values = [], [], [], []
        self.attributes = {}
        self.feed(source)
        self.text, self.size = " ".join(self.words), len(source.encode())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes = dict(attributes)
        if "data-finding" in self.attributes:
            self.findings.append(self.attributes["data-finding"])
        if "data-value" in self.attributes:
            self.values.append(float(self.attributes["data-value"]))

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self.words += data.split()
        elif self.attributes.get("id") == "explorer-data":
            self.data = json.loads(data, object_hook=_unpacked)

    def lacks(self, *phrases):
        return [phrase for phrase in phrases if phrase not in self.text]
