"""All members of one name change together, and each class looks its members up as before."""

from mrverify.check.obligations.members import (
    changed_lookup,
    class_machinery,
    missing_attribute,
    other_receiver,
    override,
    stale_attribute,
)
from mrverify.check.obligations.rule import obligation

MEMBERS = obligation(stale_attribute, missing_attribute, override, changed_lookup, class_machinery, other_receiver)
