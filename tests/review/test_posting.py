import email.utils
import time
from pathlib import Path

import jsonschema
import pytest

from forge import GITHUB, check_as_published, published_github, running_forge
from tf2migrate import Comment, Conversion, Review, Tf2MigrateError
from tf2migrate.review.forges import GitHub, GitLab, post_review

HEAD = "a" * 40


def review(count, text="Why."):
    comments = tuple(
        Comment(f"f{i}.py", 1, 1 + i % 2, f"f{i}.py", None, text, "x = 1\n", f"{i:032x}")
        for i in range(count)
    )
    return Review(Path(), "b" * 40, HEAD, comments, Conversion((), (), ()))


@pytest.fixture
def server(monkeypatch):
    with running_forge(HEAD, monkeypatch) as forge:
        yield forge


@pytest.fixture(params=[GitHub, GitLab])
def post(request, server):
    return lambda review: post_review(review, request.param(7))


@pytest.fixture
def waits(monkeypatch):
    recorded = []
    monkeypatch.setattr(time, "sleep", recorded.append)
    return recorded


def test_later_runs_page_through_what_is_there_and_add_only_the_new(post, server):
    server.inline.append({"body": "A person's comment"})
    assert [post(review(n)) for n in (5, 5, 6)] == [5, 0, 1]
    assert (len(server.inline), server.general) == (7, [])
    assert any("page=3" in request for request in server.requests)


def test_nothing_is_posted_when_there_is_nothing_to_say(post, server):
    assert post(review(0)) == 0
    assert all(request.startswith("GET") for request in server.requests)


def test_a_rejected_position_falls_back_to_a_summary_once(post, server):
    server.rejected_paths.add("f1.py")
    assert [post(review(3)), post(review(3))] == [3, 0]
    (summary,) = server.general
    assert "`f1.py:1-2`" in summary["body"]
    assert "```suggestion" not in summary["body"]


def test_a_large_review_stays_within_the_limits_and_is_finished_by_later_runs(post, server):
    large = review(75, text="x" * 30_000)
    assert post(large) == 70
    assert (len(server.inline), len(server.general)) == (50, 10)
    assert post(large) == 5


def test_rate_limits_are_waited_out(post, server, waits):
    in_a_minute = time.time() + 60
    server.interruptions += [
        (429, {"Retry-After": "7"}),
        (403, {"Retry-After": email.utils.formatdate(in_a_minute, usegmt=True)}),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(in_a_minute))}),
        (403, {}, "You have exceeded a secondary rate limit."),
    ]
    assert post(review(1)) == len(server.inline) == 1
    assert waits == [7, pytest.approx(60, abs=30), pytest.approx(60, abs=30), 300]


def test_being_taken_for_spam_is_waited_out_for_longer_each_time(post, server, waits):
    server.interruptions += [(422, {}, "was submitted too quickly")] * 3
    assert post(review(1)) == len(server.inline) == 1
    assert (waits, server.general) == ([60, 120, 240], [])


def test_a_get_is_repeated_after_a_servers_error(post, server, waits):
    server.failed_gets += [502, 503, 500]
    assert post(review(1)) == len(server.inline) == 1
    assert waits == [2, 4]
    server.failed_gets += [502] * 5
    with pytest.raises(Tf2MigrateError, match="answered 502"):
        post(review(1))


def test_a_proxy_from_the_environment_is_used(server, monkeypatch):
    """The server stands in for its own proxy, which gets whole addresses."""
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("http_proxy", address)
    monkeypatch.setenv("no_proxy", "")
    assert GitHub(7).head() == HEAD
    assert server.requests == [f"GET {address}{GITHUB}/pulls/7"]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([(429, {"Retry-After": "3600"})], "again in 3600 seconds"),
        ([(429, {"Retry-After": "1"})] * 5, "rate limit"),
        ([(403, {})], "may comment"),
        ([(302, {"Location": "/elsewhere"})], "not followed"),
        ([(502, {})], "answered 502"),
        ([(422, {}, "was submitted too quickly")] * 5, "rate limit"),
        ([(422, {}, "User can only have one pending review")], "pending review"),
    ],
)
def test_refusals_are_explained(post, server, waits, answers, cause):
    server.interruptions += answers
    with pytest.raises(Tf2MigrateError, match=cause):
        post(review(1))
    assert server.inline == server.general == []
    assert len(waits) == len(answers) - 1


@pytest.mark.parametrize(
    ("token", "cause"), [("wr0ng", "401"), ("wr0ng\nX: y", "no token has"), ("", "needs")]
)
def test_a_bad_token_is_named_but_never_shown(post, monkeypatch, token, cause):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    monkeypatch.setenv("GITLAB_TOKEN", token)
    with pytest.raises(Tf2MigrateError, match=cause) as caught:
        post(review(1))
    assert "_TOKEN" in str(caught.value)
    assert "wr0ng" not in str(caught.value)


def test_a_checkout_of_another_commit_is_refused(post, server):
    server.head = "d" * 40
    with pytest.raises(Tf2MigrateError, match="wrong lines"):
        post(review(1))


def test_a_merge_request_without_a_diff_yet_is_explained(server):
    server.head = None
    with pytest.raises(Tf2MigrateError, match="no diff yet"):
        post_review(review(1), GitLab(7))


@pytest.mark.skipif(not published_github(), reason="@octokit/openapi is not installed")
def test_githubs_published_description_rejects_what_is_wrong():
    with pytest.raises(jsonschema.ValidationError, match="'path' is a required"):
        check_as_published("POST", f"{GITHUB}/pulls/7/reviews", {"comments": [{"body": ""}]})
    with pytest.raises(AssertionError):
        check_as_published("GET", f"{GITHUB}/pulls/7/comments?pages=2")


def test_the_request_number_comes_from_the_ci_run(server, monkeypatch, tmp_path):
    with pytest.raises(Tf2MigrateError, match="--request"):
        GitHub(None)
    (tmp_path / "event.json").write_text('{"pull_request": {"number": 7}}')
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    assert GitHub(None).head() == GitLab(None).head() == HEAD
