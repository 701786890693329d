"""`python -m lssl_edge`."""

from lssl_edge.cli import main

main()
