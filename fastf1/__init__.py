from ._counting.threads import get_num_threads, set_num_threads
from ._counts.counts import Counts
from ._counts.grouped import GroupedCounts
from ._counts.multilabel import MultilabelCounts
from ._counts.saving import load
from ._dropin.fscores import *
from ._dropin.matrices import *
from ._dropin.overall import *
from ._dropin.report import *
from ._errors import UndefinedMetricWarning
