"""Write the package's counts anew: `python -m corpus`."""

from skevo.search.scoring.prior import COUNTS_FILE

from .estimate import estimate

COUNTS_FILE.write_text(estimate().to_json())
