import os
import signal

import pytest

# A background job ignores SIGINT, and so would the tests that send it and the programs they start.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("it needs fork or signals")
