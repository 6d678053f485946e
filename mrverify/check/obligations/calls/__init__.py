"""Every call that may reach a function binds its arguments as before."""

from mrverify.check.obligations.calls import changed_signature, stale_keyword
from mrverify.check.obligations.rule import obligation

CALLS = obligation(stale_keyword, changed_signature)
