"""`python -m unswayed`."""

import sys

from unswayed.cli import main

if __name__ == "__main__":
    sys.exit(main())
