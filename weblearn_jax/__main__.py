"""`python -m weblearn_jax` is the `weblearn` command."""

import sys

from weblearn_jax.cli.main import main

sys.exit(main())
