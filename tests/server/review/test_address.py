import pytest

from grader.server.review.server import _public_address


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("https://Marks.example.edu:443/", "https://marks.example.edu"),
        ("http://marks.example.edu:80", "http://marks.example.edu"),
        ("https://marks.example.edu:80", "https://marks.example.edu:80"),
        ("https://[::1]:443", "https://[::1]"),
        ("https://prüfung.example.edu", "https://xn--prfung-4ya.example.edu"),
    ],
)
def test_the_address_is_the_origin_that_a_browser_sends(url, origin):
    assert _public_address(url) == origin
