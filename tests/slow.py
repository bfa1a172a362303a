"""Tests that spend their time compiling programs which no other test shares."""

import os

import pytest

slow = pytest.mark.skipif(not os.environ.get("WEBLEARN_SLOW"), reason="WEBLEARN_SLOW is not set")
