"""The commands, their options, and the reports that they print.

Every command keeps these rules:

- Results go to stdout and messages go to stderr, so that a script can use what it captures.
- The exit status is 0, `EXIT_TROUBLE` or `EXIT_BAD_INPUT`. A source that cannot be read gives
  `EXIT_BAD_INPUT` even if the others were reported, because the answer may be incomplete.
- numpy, Textual and the readers are imported inside functions, so that `--help` stays quick.
"""
