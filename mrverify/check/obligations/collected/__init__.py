"""pytest can import the test files, and collects the same tests from them, once each."""

from mrverify.check.obligations.collected import collected_tests, pytest_import
from mrverify.check.obligations.rule import obligation

COLLECTED = obligation(collected_tests, pytest_import)
