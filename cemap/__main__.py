import sys

from cemap.cli import main

sys.exit(main())
