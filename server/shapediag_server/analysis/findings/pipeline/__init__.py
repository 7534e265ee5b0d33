"""From what each rule says to one list of findings."""
