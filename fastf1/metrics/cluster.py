"""`sklearn.metrics.cluster` itself, so that a line which imports from it can move too."""

import sys

from .._errors import require

sys.modules[__name__] = require("sklearn.metrics.cluster", "sklearn")
