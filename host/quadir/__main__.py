import sys

from quadir.cli import main

sys.exit(main())
