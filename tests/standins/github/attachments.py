"""Attached files. A private repository's open only by the signed address in `body_html`."""

import re
import secrets
import uuid
from dataclasses import dataclass, field

from .web import Refusal, Response

ROUTE = re.compile(r"/(user-attachments/assets|storage/user/1/files)/([\w-]+)")


@dataclass
class Attachment:
    repo: object
    content: bytes | Response
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    jwt: str = field(default_factory=secrets.token_hex)

    @property
    def url(self):
        return f"{self.repo.github.url}/user-attachments/assets/{self.id}"

    @property
    def signed(self):
        return f"{self.repo.github.url}/storage/user/1/files/{self.id}?v=1&jwt={self.jwt}"


def serve(github, request):
    if "Authorization" in request.headers:
        raise github.violation(request, 404, "an app's token opens no attachment")
    place, name = ROUTE.fullmatch(request.path).groups()
    found = github.attachments.get(name)
    if found and place.startswith("user-attachments") and not found.repo.private:
        return Response(302, headers={"Location": found.signed})
    if not found or request.query.get("jwt") != found.jwt:
        raise Refusal(404, "Not Found")
    return found.content if isinstance(found.content, Response) else Response(200, found.content)


def as_html(github, shown):
    """An issue or a comment under the `html` media type, which has no `body`."""
    body = shown.pop("body") or ""
    sources = [each.signed for each in github.attachments.values() if each.url in body]
    tags = (f'<img src="{source.replace("&", "&amp;")}" alt="">' for source in sources)
    return shown | {"body_html": f"<p>{''.join(tags)}</p>"}
