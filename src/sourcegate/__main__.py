import sys

from sourcegate.gateway.cli.main import main

sys.exit(main())
