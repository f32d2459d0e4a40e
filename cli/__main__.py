"""`python -m trainwatch.cli` is the same as the `trainwatch` command."""

from trainwatch.cli.main import main

if __name__ == "__main__":
    main()
