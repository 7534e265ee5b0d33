"""The worker's side of an experiment: it runs the program with edits, then answers the engine's requests.

Unlike a recording, an experiment does change the program: it seeds it, wraps its compiled calls and may stop it.
"""
