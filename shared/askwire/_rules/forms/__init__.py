"""Forms: their fields, how typed values are read, and how a person is led through one."""
