"""An SVG image that grows downwards, in which labels stay text."""

from xml.etree import ElementTree

from ..labels import escape_text, measure_display_width

#: In pixels: the font, one of its characters, and the margin.
_FONT, _CHARACTER, MARGIN = 13, 7.9, 16
INK, LINE, END, BETWEEN = "#1a1a1a", "#3b6ea5", "#ffc94d", "#e8eef6"


def measure_text(text: str) -> float:
    """Return the pixels that a text takes."""
    return _CHARACTER * measure_display_width(escape_text(text))


class Canvas:
    """Collects shapes, and the room that they need."""

    def __init__(self) -> None:
        self._right, self._bottom = 0.0, float(MARGIN)
        self._root = ElementTree.Element("svg", {"font-family": "monospace", "font-size": str(_FONT)})
        self.add("rect", width="100%", height="100%", fill="white")

    def reserve(self, width: float, height: float) -> float:
        """Make room below all that is there, beginning at the left margin, and return its top."""
        top, self._right, self._bottom = self._bottom, max(self._right, MARGIN + width), self._bottom + height
        return top

    def add(self, tag: str, text: str = "", **attributes: object) -> None:
        """Add a shape."""
        named = {k.replace("_", "-"): f"{v:.2f}" if isinstance(v, float) else str(v) for k, v in attributes.items()}
        element = ElementTree.SubElement(self._root, tag, named)
        element.text = escape_text(text)

    def add_caption(self, text: str) -> None:
        """Add a line of text."""
        self.add("text", text, x=MARGIN, y=self.reserve(measure_text(text), 2 * _FONT) + _FONT, fill=INK)

    def to_svg(self) -> str:
        """Return the image."""
        width = round(self._right + MARGIN)
        height = round(self._bottom + MARGIN)
        self._root.attrib.update(xmlns="http://www.w3.org/2000/svg", width=str(width), viewBox=f"0 0 {width} {height}")
        return ElementTree.tostring(self._root, encoding="unicode")
