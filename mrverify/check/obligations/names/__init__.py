"""Every reference, import and export reaches its counterpart, under the same guard."""

from mrverify.check.obligations.names import (
    dangling_import,
    deprecated_name,
    lost_export,
    lost_fallback,
    name_collision,
    rebound_name,
    script_import,
    unbound_name,
)
from mrverify.check.obligations.rule import obligation

NAMES = obligation(
    dangling_import,
    unbound_name,
    rebound_name,
    lost_export,
    name_collision,
    lost_fallback,
    script_import,
    deprecated_name,
)
