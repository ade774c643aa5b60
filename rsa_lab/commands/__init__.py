"""The `rsa-lab` command, and those of its subcommands that are not about experiments."""
