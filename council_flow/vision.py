"""Whether a model can see, and how many tokens it counts for a picture.

The rules are those of the makers' guides to images, for a picture that is sent at the default detail. They go
by the model's name, so they hold behind a router or a cloud too.
"""

import math
import re
from typing import NamedTuple

from council_flow.model_ids import AGENT_CLIS, URL_VARIABLES
from council_flow.records.pictures import Picture
from council_flow.records.spec import Model

TEXT_ONLY_PROVIDERS = (*AGENT_CLIS, "local")
"""They are handed a prompt as one text, whatever the model behind them could do."""
_TEXT_ONLY_MODELS = (
    r"gpt-3\.5|gpt-4(-0\d+|-32k.*)?$|o[13]-mini|gpt-oss|deepseek-(r1|v3)|grok-(3|code)"
    r"|llama-?3\.[13]|qwen-?2\.5|qwen3-coder|qwq"
)
_SEEING_VARIANT = re.compile(r"vision|vl|llava|omni")
_OPENAI_TILES = (
    # The first match gives the tokens for a picture, and for each of its tiles. A deployment's name may have
    # lost its version's dot, as in `gpt-41-mini` or `gpt-5-2`, and must not be given a cheaper model's rule.
    (r"gpt-4o-?mini", 2833, 5667),
    (r"(chat)?gpt-4(?!.*-(mini|nano))", 85, 170),
    (r"gpt-5(\.1)?(?![.\d]|[-_]\d(?!\d)|.*-(mini|nano))", 70, 140),
    (r"o[13]\b", 75, 150),
)
_OPENAI_PATCHES = (
    # The first match gives the tokens for each patch.
    (r"gpt-\d.*-nano", 2.46),
    (r"gpt-\d.*-mini", 1.62),
    (r"o4-mini", 1.72),
    (r"gpt-[5-9]", 1.2),
)
_FRAMING_TOKENS = 64
"""Allowed for the marks that a provider puts around each picture."""
_MOST_WITHOUT_A_RULE = 8_000
"""Reserved where no rule is known. It is more than any rule here gives a picture, but for gpt-4o-mini's."""


class PictureTokens(NamedTuple):
    """The input tokens of some pictures."""

    window: int = 0
    """What they take of the context window."""
    expected: int = 0
    """What they are likely to be billed as."""
    most: int = 0
    """What a call reserves for them."""


def sees(model: Model) -> bool | None:
    """Tell from a model's settings and name whether it takes pictures. `None` means not known."""
    if model.provider in TEXT_ONLY_PROVIDERS:
        return False
    if model.vision is not None:
        return model.vision
    if _is_named(model, _TEXT_ONLY_MODELS) and not _SEEING_VARIANT.search(model.name.lower()):
        return False
    return None


def tokens_of(model: Model, pictures: list[Picture]) -> PictureTokens:
    """Add up the tokens that a model counts for some pictures."""
    window = expected = most = 0
    for picture in pictures:
        tokens = _by_rule(model, picture.width, picture.height)
        window += tokens.window
        expected += tokens.expected
        most += tokens.most + _FRAMING_TOKENS
    return PictureTokens(window, expected, most)


def _is_named(model: Model, pattern: str) -> bool:
    """Tell whether the model's name begins with a pattern, after any prefix of a router or a cloud."""
    return re.search(rf"(^|[/.:])({pattern})", model.name.lower()) is not None


def _by_rule(model: Model, width: int, height: int) -> PictureTokens:
    """Count one picture's tokens by the rule of the model's maker."""
    if _is_named(model, "claude-"):
        return _claude(model, width, height)
    if _is_named(model, "gemini-"):
        return _gemini(model, width, height)
    for pattern, base, per_tile in _OPENAI_TILES:
        if _is_named(model, pattern):
            tiles, most_tiles = _openai_tiles(width, height)
            expected = base + per_tile * tiles
            # gpt-4o-mini's count only brings its price up to gpt-4o's, and takes no more of the window.
            return PictureTokens(min(expected, 85 + 170 * tiles), expected, base + per_tile * most_tiles)
    for pattern, per_patch in _OPENAI_PATCHES:
        if _is_named(model, pattern):
            patches = _squares(width, height, 32)
            # Some of these models scale a picture down to 1,536 or 2,500 patches, and some do not.
            is_small_model = per_patch > 1.2
            expected = math.ceil(per_patch * (min(patches, 1536) if is_small_model else patches))
            return PictureTokens(expected, expected, math.ceil(per_patch * patches))
    # Open models count a token for each 28 or 32 pixels square, or else some hundreds for any picture.
    expected = max(_squares(width, height, 28), 256)
    most = _MOST_WITHOUT_A_RULE
    if _may_be_renamed(model):
        # It could be the model that counts the most. An earlier call's count does not lower this, since a
        # gateway may send the next call to another model.
        _, most_tiles = _openai_tiles(width, height)
        most = max(most, *(base + per_tile * most_tiles for _, base, per_tile in _OPENAI_TILES))
    return PictureTokens(expected, expected, most)


def _may_be_renamed(model: Model) -> bool:
    """Tell whether a gateway or a deployment could be serving one of OpenAI's models under this name.

    The address may come from a variable, which a plan does not hold. Ollama serves only open models.
    """
    return model.provider != "ollama" and (bool(model.base_url) or model.provider in URL_VARIABLES)


def _claude(model: Model, width: int, height: int) -> PictureTokens:
    """Count a token for each patch of 28 pixels, up to the number that the model scales a picture down to."""
    patches = _squares(width, height, 28)
    scales_further = _is_named(model, r"claude-(3|\w+-4(?![-.][7-9](?!\d)))")
    expected = min(patches, 1568 if scales_further else 4784)
    # Anthropic's earlier guide counts a token for each 750 pixels, which can be a little more.
    return PictureTokens(expected, expected, max(patches, math.ceil(width * height / 750)))


def _gemini(model: Model, width: int, height: int) -> PictureTokens:
    """Count 258 tokens for each tile or, from Gemini 3 on, a fixed number that depends on a setting."""
    if not _is_named(model, r"gemini-[12]"):
        return PictureTokens(1120, 1120, 2240)
    tiles = 1
    if max(width, height) > 384:
        # A tile's side is two thirds of the shorter side, and from 256 to 768 pixels.
        tiles = _squares(width, height, min(max(min(width, height) * 2 // 3, 256), 768))
    # Google also gives 1,290 tokens for a picture of four tiles, and about 2,048 for Gemini 2.5 at any size.
    most_tiles = max(tiles, 8) + 1
    return PictureTokens(258 * tiles, 258 * tiles, 258 * most_tiles)


def _openai_tiles(width: int, height: int) -> tuple[int, int]:
    """Count the likely and the most tiles of 512 pixels, once the shorter side is scaled to 768.

    The most allows for a small picture being scaled up, within 2,048 pixels.
    """
    scale = min(768 / min(width, height), 2048 / max(width, height))
    most = _squares(max(round(width * scale), 1), max(round(height * scale), 1), 512)
    return min(_squares(width, height, 512), most), most


def _squares(width: int, height: int, side: int) -> int:
    """Count the squares of some side that it takes to cover a picture."""
    return math.ceil(width / side) * math.ceil(height / side)
