"""``python -m i6_serialization``"""

import sys

from i6_serialization.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
