"""The user's options: from the command line, from `trainwatch.toml`, and chosen on the screen.

- An option on the command line wins over the settings file, and a `[[log]]` section of that file
  wins over its top level. A correction made on the screen wins over all of them.
- A mistake in the settings file is an error that names its line. It is never ignored.
- The settings file is written only when the user asks, and is replaced in one step.
"""
