import os
import shutil

import pytest

from optidyno.core.backend import why_missing

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def program(*names):
    """CI sets OPTIDYNO_REQUIRE_BROWSER, so that these tests cannot quietly skip there."""
    found = next(filter(None, map(shutil.which, names)), None)
    reason = why_missing("playwright", "dev") if found else f"{names[0]} is not installed"
    if reason:
        (pytest.fail if os.environ.get("OPTIDYNO_REQUIRE_BROWSER") == "1" else pytest.skip)(reason)
    return found


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "google-chrome")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """Any error of a script, or of a request, fails the test."""
    page, troubles = browser.new_page(), []
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("requestfailed", lambda request: troubles.append(request.url))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    yield page
    page.context.close()
    # The browser fetches the site's icon last, and gives up if the page is left first.
    assert not [each for each in troubles if not each.endswith("/favicon.svg")]
