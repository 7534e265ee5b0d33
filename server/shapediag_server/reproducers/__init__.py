"""`repro`: from a finding to a short script in plain torch that has the same one."""
