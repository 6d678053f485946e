"""Every file that might use the changed names was understood."""

from mrverify.check.obligations.rule import obligation
from mrverify.check.obligations.seen import linked_code, unparsed_file

SEEN = obligation(unparsed_file, linked_code)
