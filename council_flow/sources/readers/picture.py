"""Read a PNG, JPEG, WebP or GIF, and make it fit to be sent to any provider.

Context may be a PNG, JPEG, WebP or GIF that is named by itself, or by a glob that ends in its suffix. The
same goes for a PDF that is wholly scanned. A folder's pictures and scans are skipped with a note, and a topic
or a library takes none.

A picture is turned upright, laid on a plain background, scaled down to 2,000 pixels a side and stripped of
its metadata. An animation gives its first frame. The run keeps the result under `pictures/`, named by its
hash. A dry run shows a `<picture>` tag where each is sent, and a host's prompt gives the path of its file.

If one prompt's pictures are past 14 MiB together, the largest are sent compressed and scaled down until all
fit. A note says so beforehand, and the run stores the smaller copies beside the originals. The estimate, and
its check of a model's window, count the pictures at their full size.
"""

import hashlib
import io
import math
import warnings

from msgspec.structs import replace
from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

from council_flow import limits
from council_flow.errors import LimitError, UsageError
from council_flow.records.pictures import Picture
from council_flow.sources.readers import InputFile

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
"""Pillow reads many more, some of them by running other programs."""
_LARGEST_PNG = 3 * limits.MIB // 2
"""A larger one is a photograph, which JPEG stores in a fraction of the bytes."""
_LARGEST_JPEG = 7 * limits.MIB // 2
"""Anthropic takes 5 MB for a picture, once it is in base64."""
_QUALITY_FOR_SMALL_TEXT = 50
"""A low JPEG quality at which print stays legible. Below it, fewer pixels are the smaller loss."""
_NOTED_SHRINKING = 2.5
"""A phone's photograph and a screenshot of a large display are scaled down by less."""


def read(file: InputFile) -> str:
    """Add the picture to the file's `pictures`, and return the line that stands for it in a prompt.

    The format is told from the bytes, whatever the name says. Refuses a file that is damaged, or past the
    limit of bytes or pixels.
    """
    if len(file.data) > limits.PICTURE_BYTES:
        message = f"{file.name} is larger than the limit of {limits.PICTURE_BYTES // limits.MIB} MiB"
        raise LimitError(f"{message} for a picture", "scale it down, or save it as a JPEG")
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns of large sizes and of damaged metadata.
            file.pictures.append(_converted(file))
    except UsageError:
        raise
    except Image.DecompressionBombError:
        raise too_many_pixels(file.name) from None
    except Exception as error:  # A decoder can raise anything on a damaged file.
        cause = f"it is damaged ({str(error)[:200] or type(error).__name__})"
        if isinstance(error, UnidentifiedImageError):
            cause = "if it is an image, it is damaged or is not a PNG, JPEG, WebP or GIF"
        message = f"{file.name} is not text, nor a picture that can be read: {cause}"
        raise UsageError(message, "open it, and save it again as a PNG or a JPEG") from error
    return f"[picture: {file.name.rpartition('/')[2]}]"


def too_many_pixels(name: str) -> LimitError:
    """Make the refusal of a picture that is past the limit of pixels."""
    message = f"{name} is larger than the limit of {limits.PICTURE_PIXELS // 10**6} million pixels"
    return LimitError(f"{message} for a picture", "scale it down, or crop it")


def _converted(file: InputFile) -> Picture:
    """Decode the file, turn it upright and scale it down. What that loses is noted on the file."""
    with Image.open(io.BytesIO(file.data), formats=_FORMATS) as opened:
        # Only the header has been read so far.
        width, height = opened.size
        if width * height > limits.PICTURE_PIXELS:
            raise too_many_pixels(file.name)
        is_jpeg = opened.format in ("JPEG", "MPO")  # A camera's further frames are previews and depth maps.
        if not is_jpeg and getattr(opened, "is_animated", False):
            file.note("is animated, and only its first frame is shown")
        # A JPEG can be decoded at a fraction of its size, which is several times faster.
        shrinking = max(width, height) / limits.PICTURE_SIDE
        opened.draft(None, (math.ceil(width / shrinking), math.ceil(height / shrinking)))
        ImageOps.exif_transpose(opened, in_place=True)
        image = _with_8_bit_colours(opened)
        image.thumbnail((limits.PICTURE_SIDE, limits.PICTURE_SIDE), Image.Resampling.LANCZOS)
        if max(width, height) > _NOTED_SHRINKING * limits.PICTURE_SIDE:
            file.note(f"is scaled down to {image.width} by {image.height} pixels, so small text may be lost")
        return encoded(_opaque(image), try_png=not is_jpeg)


def _with_8_bit_colours(image: Image.Image) -> Image.Image:
    """Convert any mode, such as a palette, CMYK or 16-bit grey, to RGB, or to RGBA if it is transparent."""
    if image.mode.startswith("I"):
        # `convert` alone would clip the values, and leave all but the darkest white.
        return image.convert("I").point(lambda value: value / 257).convert("L").convert("RGB")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _opaque(image: Image.Image) -> Image.Image:
    """Lay a transparent picture on white or, if what it shows is nearly white, on black.

    A server that merely drops the transparency would show black lines on black.
    """
    if image.mode != "RGBA":
        return image
    alpha = image.getchannel("A")
    is_light = alpha.getbbox() and ImageStat.Stat(image.convert("L"), alpha).mean[0] > 200
    background = Image.new("RGB", image.size, "black" if is_light else "white")
    background.paste(image, mask=alpha)
    return background


def encoded(image: Image.Image, *, try_png: bool) -> Picture:
    """Encode an RGB image without any metadata: as a PNG if asked and that is small, and else as a JPEG."""
    image.info = {}  # Pillow would copy a comment or a colour profile from here.
    media_type, data = "image/png", _saved(image, "PNG") if try_png else b""
    if not data or len(data) > _LARGEST_PNG:
        media_type = "image/jpeg"
        for quality in (85, 60, 30):
            data = _saved(image, "JPEG", quality=quality)
            if len(data) <= _LARGEST_JPEG:
                break
    return _picture_of(image, media_type, data)


def compressed(picture: Picture, most_bytes: int) -> Picture:
    """Encode a picture again as a JPEG within that many bytes, lowering its quality and then its pixels."""
    original: Image.Image = Image.open(io.BytesIO(picture.loaded().data), formats=_FORMATS)
    image, data = original, _saved(original, "JPEG", quality=85)
    if len(data) > most_bytes:
        data = _saved(original, "JPEG", quality=_QUALITY_FOR_SMALL_TEXT, optimize=True)
    while len(data) > most_bytes:
        # The bytes fall about as the area does. Aiming a little lower spares further rounds.
        side = int(0.95 * max(image.size) * math.sqrt(most_bytes / len(data)))
        image = original.copy()
        image.thumbnail((side, side), Image.Resampling.LANCZOS)
        data = _saved(image, "JPEG", quality=_QUALITY_FOR_SMALL_TEXT, optimize=True)
    return replace(_picture_of(image, "image/jpeg", data), page=picture.page, optional=picture.optional)


def _picture_of(image: Image.Image, media_type: str, data: bytes) -> Picture:
    return Picture(
        hashlib.sha256(data).hexdigest(), media_type, image.width, image.height, len(data), data=data
    )


def _saved(image: Image.Image, file_format: str, **options: int) -> bytes:
    output = io.BytesIO()
    image.save(output, file_format, **options)
    return output.getvalue()
