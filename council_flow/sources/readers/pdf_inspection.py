"""Ask PDFium what pypdf cannot tell about a page: what it looks like, and whether its fonts can be read."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from council_flow import limits

if TYPE_CHECKING:
    from PIL.Image import Image

_LOCK = threading.Lock()
"""PDFium is not thread-safe, even for different documents."""
_SAMPLED_CHARACTERS = 200
_PAGE_SIDE = min(1_750, limits.PICTURE_SIDE)
"""The pixels along a page's longer side, which is 150 to the inch for A4."""


class Inspector:
    """One PDF, which PDFium opens only if a page is asked about. Pages are counted from 0."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._document: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._document is not None:
            with _LOCK:
                self._document.close()

    def picture_share(self, index: int) -> float:
        """Measure how much of a page its pictures cover, from 0 to about 1."""
        from pypdfium2 import raw

        with self._page(index) as page:
            area = 0.0
            for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
                left, bottom, right, top = picture.get_bounds()
                # A picture inside a form is measured in the form's own units.
                form = picture.container
                while form is not None:
                    left, bottom, right, top = form.get_matrix().on_rect(left, bottom, right, top)
                    form = form.container
                area += (right - left) * (top - bottom)
            return float(area / max(page.get_width() * page.get_height(), 1))

    def unmapped_share(self, index: int) -> float:
        """Estimate the share of a page's characters for which the font gives no letter."""
        from pypdfium2 import raw

        with self._page(index) as page, closing(page.get_textpage()) as text:
            total = text.count_chars()
            sample = range(0, total, total // _SAMPLED_CHARACTERS + 1)
            unmapped = sum(raw.FPDFText_HasUnicodeMapError(text, position) == 1 for position in sample)
            return unmapped / max(len(sample), 1)

    def is_empty(self, index: int) -> bool:
        """Tell whether nothing at all is drawn on a page."""
        from pypdfium2 import raw

        with self._page(index) as page:
            return not (raw.FPDFPage_CountObjects(page) or raw.FPDFPage_GetAnnotCount(page))

    def most_pixels(self, index: int) -> int:
        """Count the pixels of the largest picture on a page, without decoding it."""
        from pypdfium2 import raw

        with self._page(index) as page:
            sizes = [picture.get_px_size() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
            return max((width * height for width, height in sizes), default=0)

    def drawn(self, index: int) -> "Image":
        """Draw a page as a viewer shows it, with its rotation, annotations and filled fields."""
        with self._page(index) as page:
            # The sides are rounded up, which must not add a pixel.
            scale = (_PAGE_SIDE - 0.5) / max(page.get_size())
            with closing(page.render(scale=scale)) as bitmap:
                image: Image = bitmap.to_pil().convert("RGB")  # a copy, which outlives PDFium's buffer
                return image

    @contextmanager
    def _page(self, index: int) -> Iterator[Any]:
        """Provide a page, opening the PDF on first use. PDFium's lock is held for the whole block."""
        import pypdfium2

        with _LOCK:
            if self._document is None:
                self._document = pypdfium2.PdfDocument(self._data)
                self._document.init_forms()  # Or filled fields would not be drawn.
            with closing(self._document[index]) as page:
                yield page


def pages_of_scan(path: Path) -> int:
    """Count the pages of a PDF that holds nothing but pictures, without decoding them.

    Any other file gives 0. So does one that is itself past the limit on pictures or on bytes.
    """
    import pypdfium2
    from pypdfium2 import raw

    try:
        with _LOCK, closing(pypdfium2.PdfDocument(path)) as document:
            if len(document) > limits.PICTURES or path.stat().st_size > limits.DOCUMENT_BYTES:
                return 0
            for index in range(len(document)):
                with closing(document[index]) as page:
                    kinds = {drawn.type for drawn in page.get_objects(max_depth=1)}
                    if kinds != {raw.FPDF_PAGEOBJ_IMAGE} or raw.FPDFPage_GetAnnotCount(page):
                        return 0
            return len(document)
    except (OSError, ValueError, RuntimeError):  # The path is bad, or PDFium cannot open the file.
        return 0
