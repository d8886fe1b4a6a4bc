import pytest

from tests.support.browser import chromium


# Playwright keeps an event loop running in this thread, which other modules must not find.
@pytest.fixture(scope="module")
def browser():
    with chromium() as instance:
        yield instance
