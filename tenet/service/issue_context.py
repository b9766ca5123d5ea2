"""Gathering what an issue points at: other issues of its repository, and attached images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..github import issues
from ..github.attachments import UnreadableImage, attached_image
from ..github.client import Repo, ignore_refusal
from ..github.issues import Issue, PostedComment
from ..github.references import image_urls, issue_numbers
from ..records import AttachedImage, IssueContext, LinkedIssue
from ..text import clip, listing, one_line

MOST_LINKED, LONGEST_LINKED = 5, 4000  # issues, and characters of each
MOST_IMAGES, MOST_TRIED = 4, 8


@dataclass(frozen=True)
class IssueReader:
    repo: Repo
    issue: Issue
    comments: Sequence[PostedComment] = ()  # those that are part of the task

    def context(self) -> IssueContext:
        images, notes = self._images()
        if unread := [f"#{number}" for number in self._numbers[MOST_LINKED:]]:
            notes.append(f"Only {MOST_LINKED} linked issues are read, and not {listing(unread)}.")
        linked = tuple(map(self._described, self._linked))
        return IssueContext(
            number=self.issue.number, linked=linked, images=tuple(images), notes=tuple(notes)
        )

    @property
    def links_an_outsider(self) -> bool:
        """Tenet's own pull requests count too, since an outsider's text may have led to them."""
        return not all(each.by_writer(self.repo) for each in self._linked)

    @property
    def _task(self) -> list[Issue | PostedComment]:
        return [self.issue, *self.comments]

    @cached_property
    def _numbers(self) -> list[int]:
        home = self.issue.html_url.rsplit("/", 2)[0]
        parts = self._task if home else []
        found = dict.fromkeys(n for part in parts for n in issue_numbers(part.text, home))
        return [number for number in found if number != self.issue.number]

    @cached_property
    def _linked(self) -> list[Issue]:
        found = []
        for number in self._numbers[:MOST_LINKED]:
            with ignore_refusal(403, 404, 410):
                found.append(issues.issue(self.repo, number))
        # GitHub answers for a transferred issue with a redirect to its new repository.
        return [each for each in found if each.repository_url == self.issue.repository_url]

    def _described(self, linked: Issue) -> LinkedIssue:
        comments = issues.comments(self.repo, linked.number) if linked.comments else []
        said = [f"A maintainer wrote:\n{c.text}" for c in comments if c.by_writer(self.repo)]
        text = clip("\n\n".join([linked.text, *said]), LONGEST_LINKED)
        return LinkedIssue(number=linked.number, kind=linked.kind, text=text)

    def _images(self) -> tuple[list[AttachedImage], list[str]]:
        images, notes = list[AttachedImage](), list[str]()
        site, holders = self.issue.html_url.rsplit("/", 4)[0], dict(self._image_holders())
        for tried, (url, holder) in enumerate(holders.items()):
            if len(images) == MOST_IMAGES or tried == MOST_TRIED:
                notes.append(f"Only the first images are read, and {len(holders) - tried} are not.")
                break
            try:
                images.append(attached_image(self.repo, site, url, holder))
            except UnreadableImage as why:
                notes.append(f"The image {one_line(url, 120)} was not read: {why}.")
        return images, notes

    def _image_holders(self) -> Iterator[tuple[str, str]]:
        for part in [*self._task, *self._linked]:
            yield from ((url, part.url) for url in image_urls(part.text) if part.url)
