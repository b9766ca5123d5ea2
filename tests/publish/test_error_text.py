"""An error reaches people with its cause, and without a service's raw answer."""

import anthropic
import httpx2
import pytest

from tenet.github.markdown import plain
from tenet.model.failures import explain
from tenet.text import one_line, opening, service_message

PAGE = "<!DOCTYPE html><html><title>nginx</title></html>"


@pytest.mark.parametrize("shorten", [one_line, plain])
@pytest.mark.parametrize("lines", [30, 30_000])
def test_a_shortened_error_keeps_its_subject_and_its_cause(shorten, lines):
    line = shorten("Setup failed:\n" + "Collecting a package\n" * lines + "No space left", 100)
    assert line.startswith("Setup failed:") and line.endswith("No space left") and len(line) <= 100


@pytest.mark.parametrize("limit", range(40, 100, 7))
def test_a_cut_leaves_no_part_of_a_word_that_redaction_would_miss(limit):
    words = ["with", "ghs_0123456789abcdef"] * 20
    assert set(one_line(" ".join(words), limit).split()) <= {*words, "…"}


def test_a_title_keeps_its_start():
    assert opening("Cache the table of ports", 10) == "Cache the…"


@pytest.mark.parametrize("body", [PAGE, "upstream: nginx", {"error": {"message": PAGE}}])
def test_a_proxys_page_is_not_quoted(body):
    response = httpx2.Response(502, request=httpx2.Request("POST", "http://127.0.0.1"))
    said = str(explain(anthropic.APIStatusError(str(body), response=response, body=body), "opus"))
    assert "Bad Gateway" in said and "nginx" not in said


def test_a_services_own_message_is_kept():
    assert service_message("max_tokens must be < 64000", 400) == "max_tokens must be < 64000"
