"""The requests of `cover`, made in a process that has loaded the target."""
