"""Fields, code and files: what a message shows besides its text, and the files that people send."""
