"""Downloading an image that was attached on GitHub. No request here carries a token.

A private repository's attachment needs none either: the API's HTML has a signed address for it.
"""

import base64
import io
import re
import time
from collections.abc import Iterable
from urllib.parse import urljoin

from ..records import AttachedImage
from .client import Repo, ignore_refusal
from .references import images_in_html

GITHUBS_STORAGE = (
    "https://user-images.githubusercontent.com/",
    "https://private-user-images.githubusercontent.com/",
    "https://github-production-user-asset-6210df.s3.amazonaws.com/",
)
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
MOST_MB, MOST_PIXELS, MOST_REDIRECTS, SECONDS = 10, 40_000_000, 3, 10
LONGEST_EDGE = 1568  # more would cost tokens, and show the model little more
LARGEST_PNG = 400_000  # bytes; a larger one is a photograph, and is kept as a JPEG


class UnreadableImage(Exception):
    """The message says why an image is left out."""


def attached_image(repo: Repo, site: str, url: str, holder: str) -> AttachedImage:
    """`site` is GitHub's web address, and `holder` the API's for the issue or the comment."""
    _require_on_github(url, site)
    media_type, content = _scaled(_download(_signed(repo, holder, url), site))
    return AttachedImage(source=url, media_type=media_type, data=base64.b64encode(content).decode())


def _require_on_github(url: str, site: str) -> None:
    own = (f"{site}/", f"{site.replace('://', '://media.')}/")  # an Enterprise Server has both
    if not url.startswith((*own, *GITHUBS_STORAGE)):
        raise UnreadableImage("it is not an attachment on GitHub")


def _signed(repo: Repo, holder: str, url: str) -> str:
    if name := UUID.search(url):
        with ignore_refusal(403, 404, 410):
            as_html = {"Accept": "application/vnd.github.html+json"}
            found = repo.api.requestJsonAndCheck("GET", holder, headers=as_html)[1]
            return next(
                (u for u in images_in_html(found.get("body_html") or "") if name[0] in u), url
            )
    return url


def _download(url: str, site: str) -> bytes:
    import httpx2

    deadline = time.monotonic() + SECONDS
    try:
        for _ in range(MOST_REDIRECTS + 1):
            _require_on_github(url, site)
            with httpx2.stream("GET", url, timeout=SECONDS, follow_redirects=False) as answer:
                if answer.has_redirect_location:
                    url = urljoin(url, answer.headers["location"])
                elif answer.status_code != 200:
                    raise UnreadableImage(f"GitHub answered with {answer.status_code}")
                else:
                    return _bounded(answer.iter_bytes(), deadline)
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError):
        raise UnreadableImage("it could not be downloaded") from None
    raise UnreadableImage("it is redirected too often")


def _bounded(chunks: Iterable[bytes], deadline: float) -> bytes:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > MOST_MB << 20:
            raise UnreadableImage(f"it is larger than {MOST_MB} MB")
        if time.monotonic() > deadline:
            raise UnreadableImage("it took too long to download")
    return bytes(content)


def _scaled(content: bytes) -> tuple[str, bytes]:
    """Decoded and written anew, since the model's API refuses a whole request for one bad image."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as opened:
            if opened.width * opened.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            drawn = ImageOps.exif_transpose(opened).convert("RGBA")
    except Image.DecompressionBombError:
        raise UnreadableImage("it has too many pixels") from None
    except (OSError, ValueError, SyntaxError):
        raise UnreadableImage("it is not a PNG, JPEG, GIF or WebP image") from None
    drawn.thumbnail((LONGEST_EDGE, LONGEST_EDGE))
    image = Image.alpha_composite(Image.new("RGBA", drawn.size, "white"), drawn).convert("RGB")
    image.save(png := io.BytesIO(), "PNG")
    if png.tell() <= LARGEST_PNG:
        return "image/png", png.getvalue()
    image.save(jpeg := io.BytesIO(), "JPEG")
    return "image/jpeg", jpeg.getvalue()
