"""``python -m rsclass`` is the ``rsclass`` command."""

from rsclass.cli import main

main()
